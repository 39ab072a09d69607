"""What was heard, and its written forms."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import regex

from mlx_engines.errors import InputError
from mlx_engines.transcription import subtitles

FORMATS = ("text", "json", *subtitles.FORMATS)

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uff60]").match


@dataclass(frozen=True)
class Segment:
    start: float  # seconds
    end: float
    text: str
    language: str
    tokens: tuple[int, ...]
    # Both of the 30 s window that the segment was heard in.
    avg_logprob: float
    no_speech_prob: float


@dataclass(frozen=True)
class Transcript:
    segments: tuple[Segment, ...]
    language: str | None  # None when none was given and nobody spoke
    duration: float  # seconds of audio

    @property
    def text(self) -> str:
        pieces: list[str] = []
        for segment in self.segments:
            if pieces and not (_UNSPACED(pieces[-1][-1]) and _UNSPACED(segment.text[0])):
                pieces.append(" ")
            pieces.append(segment.text)
        return "".join(pieces)

    def render(self, format: str) -> str:
        """As "text" (a segment a line), "json", "srt" or "vtt"."""
        if format != "json":
            return "".join(render_segments(self.segments, choose_format(None, format)))
        return json.dumps({"text": self.text, **asdict(self)}, ensure_ascii=False) + "\n"


def render_segments(segments: Iterable[Segment], format: str) -> Iterator[str]:
    """The formats that can be written while the audio is still being heard: all but JSON."""
    return (f"{segment.text}\n" for segment in segments) if format == "text" else subtitles.render(segments, format)


def choose_format(output: object, format: str | None) -> str:
    if format is None:
        suffix = Path(output).suffix.lower()[1:] if isinstance(output, str | os.PathLike) else ""
        if suffix not in ("", "txt", *FORMATS):
            raise InputError(
                f"a transcript is not written as .{suffix}; use .txt, .json, .srt or .vtt, or name a format"
            )
        return suffix if suffix in FORMATS else "text"
    if format not in FORMATS:
        raise InputError(f"unknown format {format!r:.40}; choose from {', '.join(FORMATS)}")
    return format
