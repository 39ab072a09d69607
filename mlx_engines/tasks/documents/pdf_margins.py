"""Finds a PDF's page numbers, running heads and footnotes, which the file does not mark as such."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import regex

from mlx_engines.tasks.documents.labels import ROMAN, label
from mlx_engines.tasks.documents.marks import LOWER, RAISE
from mlx_engines.tasks.documents.pdf_lines import Line

HEADING_SIZE = 1.15  # times the body's
_PAGE_NUMBER = regex.compile(
    rf"[-–—\[( ]*(?i:page |p\. ?|seite |página )?(?:\d{{1,4}}|{ROMAN.lower()})(?: ?(?:/|of|von|de|sur) ?\d+)?[-–—\]) ]*"
)
_NUMBER = regex.compile(r"(?<!\d)\d{1,4}(?!\d)")
_NOTE = regex.compile(rf"{RAISE}|[*∗†‡]|\d{{1,3}}\.? ?\p{{Lu}}")
_MARK = regex.compile(f"{RAISE}[^{LOWER}]*{LOWER}")
_FOOT = 200  # points


class _Edge(NamedTuple):
    line: Line
    gap: float  # the widest between it and the rest of the page
    is_outermost: bool
    is_short: bool


class Margins:
    """What a pass over all the pages shows: the body's size and line spacing, and what recurs at their edges."""

    def __init__(self, pages: Iterable[list[Line]]) -> None:
        sizes: Counter[float] = Counter()
        steps: Counter[int] = Counter()
        edges = []
        for lines in pages:
            for line in lines:
                sizes[line.size] += len(line.text)
            steps.update(round(a.baseline - b.baseline) for a, b in pairwise(lines) if _wraps(a, b))
            edges.append(_edges(lines))
        self.size = max(sizes, key=sizes.__getitem__, default=0.0)
        self.leading = max(steps, key=steps.__getitem__, default=1.2 * self.size)
        edges = [[edge for edge in found if edge.line.size < HEADING_SIZE * self.size] for found in edges]
        counts = Counter(sign for page, found in enumerate(edges) for edge in found for sign in _signs(edge.line, page))
        most = max(2, len(edges) / 2)

        def is_running(edge: _Edge, page: int) -> bool:
            count = max(counts[sign] for sign in _signs(edge.line, page))
            if self._is_apart(edge):
                return count >= (2 if len(edges) <= 4 else 3) or bool(_PAGE_NUMBER.fullmatch(edge.line.text))
            return count > most and edge.is_outermost and edge.is_short and not edge.line.ends_sentence

        self._running = [{edge.line for edge in found if is_running(edge, page)} for page, found in enumerate(edges)]
        # A short chapter's head may not recur, but it stands where the others do.
        rows = Counter(row for lines in self._running for row in {round(line.baseline) for line in lines})
        for found, running in zip(edges, self._running, strict=True):
            apart = (edge.line for edge in found if self._is_apart(edge) and not edge.line.ends_sentence)
            running.update(line for line in apart if rows[round(line.baseline)] > most)

    def body(self, lines: list[Line], page: int) -> list[Line]:
        lines = [line for line in lines if line not in self._running[page]]
        notes = [line.baseline for line in (*self._small_notes(lines), *_marked_notes(lines))]
        top = max(notes, default=-math.inf)
        return [line for line in lines if line.baseline > top]

    def _is_apart(self, edge: _Edge) -> bool:
        return edge.gap > 1.3 * self.leading

    def _small_notes(self, lines: list[Line]) -> list[Line]:
        """The first lines of footnotes in small type, below all the rest."""
        floor = min((line.baseline for line in lines if line.size > 0.95 * self.size), default=-math.inf)
        if not any(RAISE in line.text or "*" in line.text for line in lines if line.baseline >= floor):
            return []
        return [line for line in lines if line.baseline < floor and _NOTE.match(line.text)]


def _marked_notes(lines: list[Line]) -> list[Line]:
    """The first lines of footnotes of any size, which open with a mark that the page's text has."""
    marks = {mark for line in lines for mark in _MARK.findall(line.text, 1)}
    return [line for line in lines if line.baseline < _FOOT and (mark := _MARK.match(line.text)) and mark[0] in marks]


def _wraps(line: Line, below: Line) -> bool:
    return 0 < line.baseline - below.baseline < 3 * line.size and below.text[:1].islower()


def _edges(lines: list[Line]) -> list[_Edge]:
    """The lines of the top two rows and the bottom two."""
    rows = sorted({round(line.baseline) for line in lines})
    longest = max((len(line.text) for line in lines), default=0)
    gaps: dict[int, float] = {}
    for side in (rows, rows[::-1]):
        steps: list[float] = [abs(a - b) for a, b in pairwise(side[:3])] or [math.inf]
        for index, row in enumerate(side[: len(steps)]):
            gaps[row] = max(gaps.get(row, 0), *steps[index:])
    return [
        _Edge(line, gaps[row], row in (rows[0], rows[-1]), len(line.text) < 0.8 * longest)
        for line in lines
        if (row := round(line.baseline)) in gaps and len(line.text) < 200
    ]


def _signs(line: Line, page: int) -> Iterator[Hashable]:
    """What a running head shares with its like on other pages: its words, or a number that counts the pages."""
    row = round(line.baseline)
    yield row, line.text
    named = label(line.text)
    for number in _NUMBER.finditer(line.text, named.end() if named else 0):
        before, after = line.text[: number.start()], line.text[number.end() :]
        if not after or (not before and after.startswith(" ")):
            yield row, int(number[0]) - page
        elif not line.ends_sentence:
            yield row, int(number[0]) - page, before, after
