"""A PDF's text layer, set back into paragraphs. Its bookmarks give the chapters, or else its larger type does."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from statistics import quantiles
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium
import regex

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.characters import has_speech
from mlx_engines.g2p.types import Block
from mlx_engines.notices import warn
from mlx_engines.tasks.documents.archive import damaged
from mlx_engines.tasks.documents.items import Item, Source, Start
from mlx_engines.tasks.documents.labels import UNMARKED, heading, is_contents, label, with_unmarked_headings
from mlx_engines.tasks.documents.marks import without_marks
from mlx_engines.tasks.documents.pdf_lines import Line, page_lines
from mlx_engines.tasks.documents.pdf_margins import HEADING_SIZE, Margins

_PDFIUM = threading.Lock()  # it is not safe on two threads, even for two files
_BULLET = regex.compile(r"[•◦▪‣●⁃\p{Co}] ?")
_LEADERS = regex.compile(r"(?r)(?:\. ?){4}\s*(?:\d+|[ivxl]+)$")  # a line of a table of contents
_NOT_LETTERS = regex.compile(r"\W+")
_LONGEST_HEADING = 200
_MOST_LINES = 500  # of a paragraph, so that one is never the whole book


def read(source: Source) -> Iterator[Item]:
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(source.file)) as pdf:
            title, source.metadata.author = (pdf.get_metadata_value(name) for name in ("Title", "Author"))
            source.metadata.title = None if title.lower() == "untitled" else title
            bookmarks = _bookmarks(pdf)
            items = _items(pdf, source.name, bookmarks)
            yield from items if bookmarks else with_unmarked_headings(items)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pdfium.FPDF_ERR_PASSWORD:
            raise InputError(f"{source.name} is encrypted with a password; save a copy without one") from None
        if error.err_code == pdfium.FPDF_ERR_SECURITY:
            raise InputError(f"{source.name} is protected by DRM; use a copy without DRM") from None
        raise damaged(source.name, "it cannot be read as a PDF") from None


def _pages(pdf: Any) -> Iterator[Any]:
    for page in pdf:
        with closing(page):
            yield page


def _items(pdf: Any, name: str, bookmarks: dict[int, list[Start]]) -> Iterator[Item]:
    margins = Margins(map(page_lines, _pages(pdf)))
    held: list[Line] = []
    pictures, has_text = [], False
    for index, page in enumerate(_pages(pdf)):
        lines = margins.body(page_lines(page), index)
        has_text |= bool(lines)
        if not lines and any(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE])):
            pictures.append(index + 1)
        lines = [line for line in lines if not (_LEADERS.search(line.text) or is_contents(line.text))]
        starts = _placed(bookmarks.get(index, []), lines)
        width = quantiles([0, 0, *(line.right - line.left for line in lines)], n=10, method="inclusive")[-1]
        for place, line in enumerate([*lines, None]):
            if held and (starts[place] or (line and _breaks(held, line, margins, width))):
                yield from _paragraph(held, margins, starts_chapters=not bookmarks)
                held = []
            yield from starts[place]
            held += [line] if line else []
    if not has_text:
        raise InputError(f"{name} has no text layer, as if scanned; run OCR on it first, with OCRmyPDF for one")
    if pictures := [number for number in pictures if number > 1]:  # the first is the cover
        listed = ", ".join(map(str, pictures[:8])) + (f" and {len(pictures) - 8} more" if len(pictures) > 8 else "")
        warn(f"left out the pages of {name} that are pictures with no text layer: {listed}")
    if held:
        yield from _paragraph(held, margins, starts_chapters=not bookmarks)


def _bookmarks(pdf: Any) -> dict[int, list[Start]]:
    """By page. A single one is only the document's title."""
    found = defaultdict(list)
    for bookmark in pdf.get_toc():
        if (target := bookmark.get_dest()) and (page := target.get_index()) is not None:
            found[page].append(Start(bookmark.get_title(), bookmark.level + 1))
    return found if sum(map(len, found.values())) > 1 else {}


def _placed(starts: list[Start], lines: list[Line]) -> dict[int, list[Start]]:
    """Each bookmark before the line that has its title, or else with the bookmark before it."""
    placed, place = defaultdict(list), 0
    texts = [_folded(line.text) for line in lines] if starts else []
    for start in starts:
        title = _folded(start.title)
        alike = [at for at, text in enumerate(texts) if at >= place and text and (text in title or title in text)]
        place = max(alike, key=lambda at: (lines[at].size, texts[at] == title, -at), default=place)
        if place and label(lines[place - 1].text) and place - 1 not in placed:  # "Chapter 2", above its title
            place -= 1
        placed[place].append(start)
    return placed


def _folded(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()


def _breaks(held: list[Line], line: Line, margins: Margins, width: float) -> bool:
    """Whether a line starts a paragraph. `width` is that of the page's full lines."""
    last = held[-1]
    size, drop = max(last.size, line.size), last.baseline - line.baseline
    if abs(last.size - line.size) > 0.1 * size or _BULLET.match(line.text):
        return True
    if line.text[:1].islower() and not last.ends_sentence:
        return False
    if drop > 1.25 * margins.leading * max(1, size / (margins.size or size or 1)):
        return True
    if size >= HEADING_SIZE * margins.size and drop > 0:
        return False
    filled = (last.right - last.left) / (width or 1)
    if last.ends_sentence:
        is_indented = line.left > last.left + 0.7 * size
        return filled < 0.85 or is_indented or drop <= 0 or len(held) > _MOST_LINES
    return filled < 0.5 and not last.text.endswith((",", ";", "-"))


def _paragraph(lines: list[Line], margins: Margins, *, starts_chapters: bool) -> Iterator[Item]:
    text = without_marks("\n".join(line.text for line in lines))
    text = text[bullet.end() :] if (bullet := _BULLET.match(text)) else text
    if not has_speech(text):
        return
    if lines[0].size >= HEADING_SIZE * margins.size > 0 and len(text) <= _LONGEST_HEADING:
        level = max(1, round(UNMARKED * margins.size / lines[0].size))  # larger type is further out
        yield from heading(text, level if starts_chapters else None)
    else:
        yield Block("paragraph", text.strip())
