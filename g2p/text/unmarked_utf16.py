"""UTF-16 with no byte-order mark.

chardet knows it by its zero bytes, and so misses Hindi, a sentence of Chinese or Japanese, and any single short word.
"""

import codecs
import re

_SAMPLE = 256
_CONTROL_BYTE = re.compile(b"[\x00-\x06\x0e-\x19]")
_STRAY_NUL = re.compile(rb"(?=.{12})[ -~\r\n]*\0[ -~\r\n]*", re.DOTALL)  # pairs of ASCII letters read as Han
# Han, kana and Hangul fill half of all 16-bit values, so only these more telling ones count.
_LIKELY = re.compile("[\t\n\r -~\u0400-\u06ff\u0900-\u0e7f\u3001\u3002\u3041-\u30ff，！？]")
_PLAUSIBLE = re.compile(
    "[\t\n\r\f -~\xa0-\u0e7f\u1e00-\u27bf"
    "\u3000-\u30ff\u4e00-\u9fff\uac00-\ud7a3\ufe0f\uff00-\uffef\U0001f000-\U0001faff]*"
)


def unmarked_utf16(head: bytes) -> str | None:
    """The codec, if `head` begins such a text."""
    sample = head[:_SAMPLE]
    if _STRAY_NUL.fullmatch(sample):
        return None
    controls = _CONTROL_BYTE.search(sample)
    if not controls and "\ufffd" not in codecs.getincrementaldecoder("utf-8")("replace").decode(sample):
        return None
    scores = {}
    for encoding in ("utf-16-le", "utf-16-be"):
        text = codecs.getincrementaldecoder(encoding)("replace").decode(sample)
        likely = _LIKELY.findall(text) if _PLAUSIBLE.fullmatch(text) else []
        if likely and (controls or sum(char >= "\u3001" for char in likely) * 5 > len(text) > 3):
            scores[encoding] = len(likely)
    return max(scores, key=scores.__getitem__, default=None)
