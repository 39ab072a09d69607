"""IPA from eSpeak NG, with each clause's closing mark.

eSpeak keeps global state and crashes on some text, so it lives in a child process.
"""

import atexit
import functools
import json
import os
import re
import subprocess
import sys
import threading
import unicodedata
from contextlib import suppress
from pathlib import Path

from mlx_engines.errors import DependencyError, InputError

# Marks that close a clause, by the plain mark that eSpeak classes them with. The last group leaves no mark.
_MARK_CLASSES = {
    ".": ".۔።｡﹒",
    "?": "?\u037e؟፧⁇﹖",
    "!": "!‼﹗",
    ",": ",՝،፣､﹐﹑",
    ":": ":፥፦﹕",
    ";": ";\u0387؛፤–—⸺⸻﹔",
    "": "¡¿…、，：；։।॥。！．？",
}
_MARKS = {mark: plain for plain, marks in _MARK_CLASSES.items() for mark in marks}

# The glide in "the‿end" is a phoneme without a name in eSpeak 1.52. Piper's later build writes it as ʲ.
_LINKING_GLIDE = re.compile(r"(?:(?<=[iɪ])|(?<=[iɪ]ː))\t(?=[\t ][ˈˌ]?[aeiouyæøœɐɑɒɔəɚɛɜɪʊʌᵻ])")
# eSpeak 1.52 takes "has been" at a clause's end for the noun; the later build's dictionary does not.
_HAS_BEEN = re.compile("hˈ[aæ]zbiːn$")

_OTHER_LANGUAGE = re.compile(r"\([^)]+\)")  # as in the "(en)" around a word that is read as English

# Outside these scripts eSpeak says "Chinese letter" or spells a code point, which no reader wants.
_COMMON_SCRIPTS = ("LATIN", "GREEK", "MODIFIER", "MICRO", "FEMININE", "MASCULINE")
_SCRIPT_LANGUAGES = {
    "ARABIC": "ar fa ku ps sd ug ur",
    "ARMENIAN": "hy hyw",
    "BENGALI": "as bn bpy",
    "CHEROKEE": "chr",
    "CJK": "cmn hak yue zh",
    "CYRILLIC": "ba be bg cv kk ky mk mn nog ru sr tt uk uz",
    "DEVANAGARI": "hi kok mr ne",
    "ETHIOPIC": "am ti",
    "GEORGIAN": "ka",
    "GUJARATI": "gu",
    "GURMUKHI": "pa",
    "HANGUL": "ko",
    "HEBREW": "he",
    "HIRAGANA": "ja",
    "KANNADA": "kn",
    "KATAKANA": "ja",
    "MALAYALAM": "ml",
    "MYANMAR": "my shn",
    "ORIYA": "or",
    "SINHALA": "si",
    "TAMIL": "ta",
    "TELUGU": "te",
    "THAI": "th",
}


def phonemize(text: str, voice: str) -> tuple[str, list[str]]:
    """The phonemes of `text`, and the characters or words that had to be left out."""
    clauses, unspoken = _read(text, voice)
    return "".join(_tidy(phonemes) + _closing(source) for phonemes, source in clauses), unspoken


def by_word(text: str, voice: str) -> tuple[list[list[str]], list[str]]:
    """Each word's phonemes, with a stress mark joined to its vowel; and what had to be left out."""
    clauses, unspoken = _read(text, voice)
    spoken = _OTHER_LANGUAGE.sub("", " ".join(phonemes for phonemes, _ in clauses))
    return [phonemes for word in spoken.split(" ") if (phonemes := word.split())], unspoken


def _read(text: str, voice: str) -> tuple[list[list[str]], list[str]]:
    unspoken = [char for char in dict.fromkeys(text) if not _is_readable(char, voice)]
    text = text.translate(dict.fromkeys(map(ord, unspoken), " "))
    clauses = _HOST.clauses(text, voice)
    if clauses is None:
        words = text.split()
        fatal = [word for word in words if _HOST.clauses(word, voice) is None]
        clauses = _HOST.clauses(" ".join(word for word in words if word not in fatal), voice)
        unspoken += words if clauses is None else fatal
    return clauses or [], unspoken


def _tidy(phonemes: str) -> str:
    phonemes = _OTHER_LANGUAGE.sub("", _LINKING_GLIDE.sub("ʲ", phonemes)).replace("\t", "")
    return _HAS_BEEN.sub("hɐzbɪn", phonemes)


def _closing(clause: str) -> str:
    tail = re.split(r"\w", clause)[-1]
    marks = [_MARKS[char] for char in re.sub(r"\.{3,}", "…", tail) if char in _MARKS]
    # The full stop in "etc., and" belongs to the word.
    mark = next((mark for mark in marks if mark != "."), "." if marks else "")
    return mark + " " if mark else ""


@functools.lru_cache(maxsize=4096)
def _is_readable(char: str, voice: str) -> bool:
    category = unicodedata.category(char)
    if char.isspace() or category[0] in "PM" or char in "\u200c\u200d" or (char.isascii() and char.isalnum()):
        return True
    if category[0] == "L":
        language = voice.partition("-")[0]
        own = (script for script, languages in _SCRIPT_LANGUAGES.items() if language in languages.split())
        return unicodedata.name(char, "").startswith((*_COMMON_SCRIPTS, *own))
    return category[0] != "C" and any(phonemes for phonemes, _ in _HOST.clauses(char, voice) or ())


class _Host:
    _process: subprocess.Popen[bytes] | None

    def __init__(self) -> None:
        self._forget()
        os.register_at_fork(after_in_child=self._forget)
        atexit.register(self._stop)

    def clauses(self, text: str, voice: str) -> list[list[str]] | None:
        """None when eSpeak crashed on this text."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start()
            answer = self._ask(voice, text)
        if not answer:
            return None
        found: list[list[str]] | None = json.loads(answer)
        if found is None:
            raise InputError(f"eSpeak NG has no voice {voice!r}; give this model prephonemized text")
        return found

    def _start(self) -> None:
        import espeakng_loader

        self._stop()
        library = espeakng_loader.get_library_path()
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("espeak_host.py"), library],
            cwd=Path(library).parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        if not self._ask("en", ""):
            raise DependencyError("eSpeak NG did not start; run: pip install --force-reinstall espeakng-loader")

    def _ask(self, voice: str, text: str) -> bytes:
        assert self._process and self._process.stdin and self._process.stdout
        answer = b""
        try:
            with suppress(BrokenPipeError):
                self._process.stdin.write(json.dumps([voice, text]).encode() + b"\n")
                self._process.stdin.flush()
                answer = self._process.stdout.readline()
        finally:
            if not answer:  # crashed, or interrupted with an answer still to come
                self._stop()
        return answer

    def _stop(self) -> None:
        if self._process is not None:
            with suppress(BrokenPipeError), self._process as process:
                process.kill()
            self._process = None

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._process = None


_HOST = _Host()
