"""Cutting a long cue at word times, and wrapping its lines, to limits such as broadcasters set."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import regex

from mlx_engines.audio.words import Word
from mlx_engines.errors import InputError
from mlx_engines.transcription.subtitles import Cue, Timed

_AFTER_MARK = r"[\p{Pe}\p{Pf}\"'\s]*$"
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…]" + _AFTER_MARK)
_CLAUSE_END = regex.compile(r"[\p{Terminal_Punctuation}\u2013\u2014]" + _AFTER_MARK)
_TITLE = regex.compile(r"(Mrs?|Ms|Dr|Prof|St|\p{Lu})\.")
# English words that lean on the next one: a break is good before them, and bad after.
_LEANING = regex.compile(
    r"(?i)an?|the|my|your|our|their|its|and|but|or|because|if|when|while|which|who|at|by|for|from|in|into|of|on|to|with"
)
_PAUSE = 0.25  # seconds
_CUE_COST = 4  # against those of `_break_cost`


@dataclass(frozen=True)
class CueLimits:
    """The most that one subtitle may hold. None is no limit."""

    line_length: int | None = None  # characters
    lines: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for what, value in (("characters in a line", self.line_length), ("lines", self.lines)):
            if value is not None and not (isinstance(value, Integral) and value >= 1):
                raise InputError(f"a subtitle's limit of {what} must be a whole number from 1, not {value!r:.40}")
        if self.seconds is not None and not (isinstance(self.seconds, Real) and self.seconds > 0):
            raise InputError(f"a subtitle's limit of seconds must be above 0, not {self.seconds!r:.40}")
        if self.lines is not None and self.line_length is None:
            raise InputError("a subtitle's limit of lines needs a limit of characters in a line too")

    @classmethod
    def broadcast(cls) -> "CueLimits":
        return cls(line_length=42, lines=2, seconds=7)


def cut_cue(cue: Timed, words: Sequence[Word], limits: CueLimits) -> list[Cue]:
    """Cues that show all of its text within its times. `words` are those of its text, on the same clock."""
    width, seconds = limits.line_length or math.inf, limits.seconds or math.inf
    pieces = [part for piece in _pieces(cue, words) for part in _within_line(piece, width)]
    # For each count of pieces: the least cost of showing them, and where the last cue's lines start and end.
    best: list[tuple[float, list[int]]] = [(0, []), *[(math.inf, [])] * len(pieces)]
    breaks = [0, *itertools.starmap(_break_cost, itertools.pairwise(pieces)), 0]
    for first in range(len(pieces)):
        for wrapping_cost, edges in _wrappings(pieces, breaks, first, width):
            last = edges[-1]
            duration = pieces[last - 1].end - pieces[first].start
            if len(edges) - 1 > (limits.lines or math.inf) or (duration > seconds and last > first + 1):
                break
            # Squares make even cues cheaper than a long one and a scrap.
            cost = best[first][0] + _CUE_COST + 2 * breaks[last] + wrapping_cost + min(1, duration / seconds) ** 2
            best[last] = min(best[last], (cost, edges))
    cues, last = [], len(pieces)
    while last:
        edges = best[last][1]
        lines = ("".join(piece.text for piece in pieces[a:b]).strip() for a, b in itertools.pairwise(edges))
        start = pieces[edges[0]].start
        cues.append(Cue(start, min(pieces[last - 1].end, start + seconds), "\n".join(lines)))
        last = edges[0]
    return cues[::-1]


def _pieces(cue: Timed, words: Sequence[Word]) -> list[Cue]:
    """The text cut before each word, so that a piece keeps the space after it. The outer times are the cue's."""
    text, searched = " ".join(cue.text.split()), 0
    places, starts, ends = [0], [cue.start], []
    for before, word in zip([None, *words], words, strict=False):
        written = " ".join(word.text.split())
        if not written or (place := text.find(written, searched)) < 0:
            continue
        if searched and before is not None:
            places.append(max(searched, text.rfind(" ", searched, place) + 1))
            starts.append(min(max(word.start, starts[-1]), cue.end))
            ends.append(min(max(before.end, starts[-2]), starts[-1]))
        searched = place + len(written)
    texts = [text[a:b] for a, b in itertools.pairwise([*places, len(text)])]
    return list(map(Cue, starts, [*ends, cue.end], texts)) if text else []


def _within_line(piece: Cue, width: float) -> Iterator[Cue]:
    """A piece that is longer than a line is cut at its spaces, or else anywhere, and its time is shared out."""
    if len(piece.text.rstrip()) <= width:
        yield piece
        return
    parts: list[str] = []
    for character in regex.findall(r"\X ?", piece.text):
        if parts and not parts[-1].endswith(" ") and len(parts[-1] + character.rstrip()) <= width:
            parts[-1] += character
        else:
            parts.append(character)
    pace = (piece.end - piece.start) / len(piece.text)
    times = [min(piece.end, piece.start + pace * n) for n in itertools.accumulate(map(len, parts), initial=0)]
    yield from map(Cue, times, times[1:], parts)


def _break_cost(before: Cue, after: Cue) -> float:
    word = before.text.strip()
    if _TITLE.fullmatch(word):
        return 5
    if _SENTENCE_END.search(word):
        return 0
    if _CLAUSE_END.search(word):
        return 0.7
    if _LEANING.fullmatch(word):
        return 5
    if after.start - before.end >= _PAUSE:
        return 1.5
    return 2 if _LEANING.fullmatch(after.text.strip()) else 3


def _wrappings(pieces: list[Cue], breaks: list[float], first: int, width: float) -> Iterator[tuple[float, list[int]]]:
    """For ever more pieces from `first`: the cost of the best way to set them in the fewest lines, and its edges."""
    best = {first: (0.0, [first])}
    for last in range(first + 1, len(pieces) + 1):
        ways: list[tuple[float, list[int]]] = []
        length = -pieces[last - 1].text.endswith(" ")
        for start in range(last - 1, first - 1, -1):
            length += len(pieces[start].text)
            if length > width and ways:
                break
            cost, edges = best[start]
            ways.append((cost + (start > first) * breaks[start] / 2 + 2 * (length / width) ** 2, [*edges, last]))
        best[last] = min(ways, key=lambda way: (len(way[1]), way[0]))
        yield best[last]
