"""SRT and WebVTT from timed cues, one cue at a time."""

import html
import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from mlx_engines.errors import InputError

FORMATS = ("srt", "vtt")

_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")
# SRT has no escapes. An invisible word joiner keeps players from seeing a tag, a style, an entity or a timing line.
_SRT_MARKUP = re.compile(r"<(?=.*>)|\{(?=\\|[A-Za-z]:)|\\(?=[Nnh])|&(?=#?\w+;)|--(?=>)", re.DOTALL)
_WORD_JOINER = "\u2060"


class Timed(Protocol):
    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float: ...
    @property
    def text(self) -> str: ...


class Cue(NamedTuple):
    start: float  # seconds
    end: float
    text: str


class Subtitles:
    """One file's text: `header`, then what `cue` returns for each cue in order. Write it as UTF-8."""

    def __init__(self, format: str) -> None:
        if format not in FORMATS:
            raise InputError(f"unknown subtitle format {format!r:.40}; choose from {', '.join(FORMATS)}")
        self.header = "WEBVTT\n\n" if format == "vtt" else ""
        self._format = format
        self._count = 0

    def cue(self, start: float, end: float, text: str) -> str:
        """Empty for a cue with nothing to show."""
        if not 0 <= start <= end < math.inf:
            raise InputError(f"a cue cannot run from {start} s to {end} s; give times in order, from 0")
        # A blank line would end the cue.
        lines = (" ".join(line.split()) for line in _CONTROLS.sub("", text).splitlines())
        shown = "\n".join(filter(None, lines))
        if not shown:
            return ""
        self._count += 1
        first = round(start * 1000)
        times = f"{_clock(first)} --> {_clock(max(first + 1, round(end * 1000)))}"
        if self._format == "vtt":
            return f"{times}\n{html.escape(shown, quote=False)}\n\n"
        shown = _SRT_MARKUP.sub(rf"\g<0>{_WORD_JOINER}", shown)
        return f"{self._count}\n{times.replace('.', ',')}\n{shown}\n\n"


def render(cues: Iterable[Timed], format: str) -> Iterator[str]:
    """A file's text in pieces, each as soon as its cue has come."""
    subtitles = Subtitles(format)
    yield subtitles.header
    for cue in cues:
        yield subtitles.cue(cue.start, cue.end, cue.text)


def _clock(milliseconds: int) -> str:
    seconds, fraction = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:03}"
