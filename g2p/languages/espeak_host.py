"""The child process that holds eSpeak NG: one JSON request a line on stdin, one answer a line on stdout.

It runs as a script, without site-packages, in the folder that holds `espeak-ng-data`.
"""

import ctypes
import json
import os
import sys

_SYNCHRONOUS, _DO_NOT_EXIT, _WIDE_CHARS, _IPA = 2, 0x8000, 3, 2
_TABS = ord("\t") << 8


def clauses(espeak: ctypes.CDLL, text: str) -> list[tuple[str, str]]:
    """Each clause's phonemes, parted by tabs, with the text that it came from."""
    buffer = ctypes.create_unicode_buffer(text)
    cursor = ctypes.c_void_p(ctypes.addressof(buffer))
    found, start = [], 0
    while cursor.value:
        phonemes = espeak.espeak_TextToPhonemes(ctypes.byref(cursor), _WIDE_CHARS, _IPA | _TABS) or b""
        # eSpeak reads one character past a clause's end before it stops.
        read = cursor.value and (cursor.value - ctypes.addressof(buffer)) // ctypes.sizeof(ctypes.c_wchar)
        end = read - 1 if read else len(text)
        found.append((phonemes.decode(errors="ignore"), text[start:end]))
        start = end
    return found


def main(library: str) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # eSpeak prints to stdout at times
    espeak = ctypes.CDLL(library)
    espeak.espeak_TextToPhonemes.restype = ctypes.c_char_p
    # A relative path, because eSpeak truncates long ones.
    if espeak.espeak_Initialize(_SYNCHRONOUS, 0, b".", _DO_NOT_EXIT) <= 0:
        sys.exit(1)
    for line in sys.stdin:
        voice, text = json.loads(line)
        known = espeak.espeak_SetVoiceByName(voice.encode()) == 0
        print(json.dumps(clauses(espeak, text) if known else None), file=answers, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
