"""A document, once it has been read: what it is, and its chapters."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from mlx_engines.errors import InputError
from mlx_engines.g2p.types import Block

_RANGE = re.compile(r"(\d{1,9})?\s*([-–—])?\s*(\d{1,9})?")


@dataclass(frozen=True)
class Cover:
    data: bytes = field(repr=False)
    media_type: str  # such as "image/jpeg"


@dataclass(frozen=True)
class SubtitleCue:
    number: int  # its place in the file, from 1
    start: float  # seconds
    end: float
    text: str


@dataclass(frozen=True)
class Chapter:
    """Iterating over it gives its text, as often as wanted: blocks, or the fragments of a Markdown or text file."""

    number: int  # from 1, in the whole document
    title: str
    seconds: float  # an estimate, for a voice of average pace
    characters: int  # as spans count them
    _read: Callable[[], Iterator[str | Block]] = field(repr=False, compare=False)

    def __iter__(self) -> Iterator[str | Block]:
        return self._read()


@dataclass(frozen=True)
class Document:
    """Iterating over it gives the text of all its chapters, so it can be given wherever text is."""

    path: str
    format: str
    title: str | None = None
    author: str | None = None
    language: str | None = None  # a tag such as "en-GB"
    cover: Cover | None = None
    chapters: tuple[Chapter, ...] = ()
    cues: tuple[SubtitleCue, ...] = field(default=(), repr=False)  # of subtitles: one for each block

    def __iter__(self) -> Iterator[str | Block]:
        for chapter in self.chapters:
            yield from chapter

    def select(self, chapters: str | Iterable[int]) -> "Document":
        """With only these chapters, in the document's order: numbers, or a choice such as "2-5,8" or "3-"."""
        numbers = [chapter.number for chapter in self.chapters]
        ranges = _ranges(chapters, numbers) if isinstance(chapters, str) else [(each, each) for each in chapters]
        if not ranges:
            raise InputError("no chapters were chosen; give numbers such as 2-5,8")
        for number in (end for ends in ranges for end in ends):
            if number not in numbers:
                raise InputError(f"{self.path} has no chapter {number!r}; `speech chapters` lists its {len(numbers)}")
        chosen = (each for each in self.chapters if any(first <= each.number <= last for first, last in ranges))
        return replace(self, chapters=tuple(chosen))


def _ranges(choice: str, numbers: list[int]) -> list[tuple[int, int]]:
    ranges = []
    for part in filter(None, map(str.strip, choice.split(","))):
        found = _RANGE.fullmatch(part)
        first, dash, last = found.groups() if found else (None, None, None)
        if not (first or last) or (last and (not dash or int(first or 0) > int(last))):
            raise InputError(f"{part!r:.40} is not a chapter or a range of them; give numbers such as 2-5,8")
        start = int(first or min(numbers, default=1))
        ranges.append((start, int(last or max(numbers, default=1)) if dash else start))
    return ranges
