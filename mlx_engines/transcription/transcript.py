"""What was heard, and its written forms."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import regex

from mlx_engines.audio.words import Word
from mlx_engines.errors import InputError
from mlx_engines.transcription import subtitles
from mlx_engines.transcription.cues import CueLimits, cut_cue

FORMATS = ("text", "json", *subtitles.FORMATS)

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uff60]").match


@dataclass(frozen=True)
class Segment:
    start: float  # seconds
    end: float
    text: str
    language: str
    tokens: tuple[int, ...]
    # All three of the 30 s window that the segment was heard in.
    avg_logprob: float
    no_speech_prob: float
    temperature: float = 0.0
    words: tuple[Word, ...] = ()  # with `word_timestamps`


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

    @property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for segment in self.segments for word in segment.words)

    def render(self, format: str, cue_limits: CueLimits | None = None) -> str:
        """As "text" (a segment a line), "json", "srt" or "vtt". `cue_limits` needs a transcript with words."""
        check_cue_limits(cue_limits, choose_format(None, format))
        if cue_limits is not None and self.segments and not self.words:
            raise InputError("subtitles are cut at word times; transcribe with word_timestamps=True")
        if format != "json":
            return "".join(render_segments(self.segments, choose_format(None, format), cue_limits))
        record: dict[str, Any] = {"text": self.text, **asdict(self)}
        for segment in record["segments"]:
            if words := segment.pop("words"):
                segment["words"] = [{name: word[name] for name in ("text", "start", "end")} for word in words]
        return json.dumps(record, ensure_ascii=False) + "\n"


def render_segments(segments: Iterable[Segment], format: str, limits: CueLimits | None = None) -> Iterator[str]:
    """The formats that can be written while the audio is still being heard: all but JSON."""
    if format == "text":
        return (f"{segment.text}\n" for segment in segments)
    if limits is None:
        return subtitles.render(segments, format)
    return subtitles.render((cue for whole in segments for cue in cut_cue(whole, whole.words, limits)), format)


def check_cue_limits(limits: object, format: str) -> None:
    if limits is not None and not isinstance(limits, CueLimits):
        raise InputError(f"cue_limits must be a CueLimits, not {type(limits).__name__}")
    if limits is not None and format not in subtitles.FORMATS:
        raise InputError(f"limits of lines and seconds are for subtitles, not {format}; write .srt or .vtt")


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
