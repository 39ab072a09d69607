"""Which encoding a text is in, by chardet's ranking."""

import codecs
import re
from typing import NamedTuple

from mlx_engines.g2p.text.unmarked_utf16 import unmarked_utf16

# The candidates, each with the factor by which it must outscore Windows-1252. On its own, chardet takes one short
# Western sentence in five for Czech or Russian.
_HANDICAPS = {
    **dict.fromkeys(("utf-8-sig", "utf-16", "utf-32", "cp1252"), 1.0),
    "cp1250": 1.5,
    **dict.fromkeys(("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256"), 10.0),
    **dict.fromkeys(("gb18030", "big5hkscs", "cp932", "cp949"), 2.0),
}
# Below this confidence the ranking is noise, and accents that stand apart are taken as Western.
_NO_EVIDENCE = 0.05
_HIGH_BYTE_PAIR = re.compile(rb"[\x80-\xff]{2}")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_ASCII_LINES = re.compile(rb"[\x01-\x7f]*\n(?!\0)")


class Guess(NamedTuple):
    encoding: str | None  # None for what is not text
    doubt: str = ""


def guess(sample: bytes, *, is_whole: bool) -> Guess:
    marked = sample.startswith(_MARKS)
    if not marked and (encoding := unmarked_utf16(sample)):
        return Guess(encoding)
    # UTF-8 is not put to chardet, to which "BMW…" is a bitmap and a damaged file is one in a code page.
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(sample, final=is_whole)
    stray = sum("\udc80" <= char <= "\udcff" for char in text)
    if not marked and b"\0" not in sample and 2 * stray <= sum(not char.isascii() for char in text):
        return Guess("utf-8")

    import chardet

    if marked:
        sample = sample[:4]  # chardet takes UTF-32 that is cut within a character for UTF-16
    elif preface := _ASCII_LINES.match(sample):  # it would outweigh the lines that tell
        sample = sample[preface.end() :]
    ranking = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_HANDICAPS, compat_names=False)
    scores = {found["encoding"]: found["confidence"] for found in ranking if found["encoding"]}
    if not scores:
        return Guess(None)
    best = next(iter(scores))
    if "cp1252" in scores:
        is_close = scores[best] <= scores["cp1252"] * _HANDICAPS[best]
        is_close |= scores[best] < _NO_EVIDENCE and not _HIGH_BYTE_PAIR.search(sample)
        reads_alike = sample.decode(best, "replace") == sample.decode("cp1252", "replace")
        if is_close or reads_alike:  # if alike so far, the rest of a pipe may still differ
            return Guess("cp1252", "" if reads_alike and (is_close or is_whole) else f"it could be {best}")
    return Guess(best, "" if scores[best] >= chardet.MINIMUM_THRESHOLD else "there is little to tell by")
