"""A PDF page's lines of text, with where they lie, in the order in which the page draws them."""

import ctypes
import math
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium
import regex

from mlx_engines.tasks.documents.marks import LOWER, RAISE, without_marks

_WRAP_HYPHEN = 2  # PDFium's code for a hyphen that ends a line
_STOP = regex.compile(r"(?r)(?:[!?:…。！？]|(?<!\b(?:Mrs?|Ms|Dr|St))\.)[\p{Pe}\p{Pf}\"']*\s*")


class Line(NamedTuple):
    text: str
    left: float  # in points
    right: float
    baseline: float  # up from the foot of the page
    size: float

    @property
    def ends_sentence(self) -> bool:
        return bool(_STOP.match(without_marks(self.text)))  # backwards, from the end


class _Char(NamedTuple):
    text: str  # with any space before it
    x: float
    y: float
    size: float
    angle: int


def page_lines(page: Any) -> list[Line]:
    """Less what runs across the rest, such as a watermark or a stamp in the margin."""
    chars = list(_chars(page.get_textpage()))
    angles = Counter(char.angle for char in chars)
    upright = max(angles, key=angles.__getitem__, default=0)
    rows: list[list[_Char]] = []
    for char in chars:
        if char.angle == upright:
            last = rows[-1][-1] if rows else None
            if last is None or abs(char.y - last.y) > 0.7 * min(max(char.size, last.size), 2 * char.size):
                rows.append([])
            rows[-1].append(char)
    return list(map(_line, rows))


def _chars(text: Any) -> Iterator[_Char]:
    x, y, matrix = ctypes.c_double(), ctypes.c_double(), pdfium.FS_MATRIX()
    space, handle = "", text.raw
    for index in range(text.count_chars()):
        code = pdfium.FPDFText_GetUnicode(handle, index)
        char = "-" if code == _WRAP_HYPHEN else chr(code) if code <= 0x10FFFF else ""
        if char.isspace():
            space = " "
        elif char >= " ":
            pdfium.FPDFText_GetCharOrigin(handle, index, x, y)
            pdfium.FPDFText_GetMatrix(handle, index, matrix)
            size = abs(pdfium.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d)
            angle = math.atan2(matrix.b, matrix.a)
            cos, sin = math.cos(angle), math.sin(angle)
            across, up = x.value * cos + y.value * sin, y.value * cos - x.value * sin
            if math.isfinite(across + up + size):
                yield _Char(space + char, across, up, round(size, 1), round(4 * angle))
            space = ""


def _line(chars: list[_Char]) -> Line:
    size, baseline = Counter((char.size, round(char.y, 1)) for char in chars).most_common(1)[0][0]
    text = ""
    for is_raised, run in groupby(chars, lambda char: char.size < 0.9 * size and char.y > baseline + 0.15 * size):
        part = "".join(char.text for char in run)
        text += f"{RAISE}{part.lstrip()}{LOWER}" if is_raised else part
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore").strip()  # PDFium gives pairs apart
    return Line(text, min(char.x for char in chars), max(char.x for char in chars), baseline, size)
