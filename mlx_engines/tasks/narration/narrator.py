"""A narration's chunks, line by line: recalled from the journal, checked, or spoken as a stream."""

import hashlib
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.synthesis.script import Line, Text
from mlx_engines.synthesis.utterance import Utterance
from mlx_engines.tasks.narration.journal import Journal
from mlx_engines.tasks.narration.progress import Estimate, Progress

if TYPE_CHECKING:
    from mlx_engines.transcription.recognizer import Recognizer

_AUDIBLE = 0.03  # of a line's peak


@dataclass(frozen=True)
class BadSegment:
    start: float  # seconds
    text: str
    heard: str
    error_rate: float


@dataclass
class Narration:
    """What `narrate` did."""

    duration: float = 0.0  # seconds
    segments: int = 0
    resumed: int = 0  # segments taken from the run that was cut short
    retried: int = 0
    bad: list[BadSegment] = field(default_factory=list)


@dataclass(frozen=True)
class Narrator:
    utterance: Utterance
    report: Narration
    estimate: Estimate
    journal: Journal | None
    recognizer: "Recognizer | None"
    on_cue: Callable[[float, float, str], None] | None
    on_progress: Callable[[Progress], None] | None

    def chunks(self, text: Text) -> Generator[Audio, None, None]:
        position, rate = 0, self.utterance.sample_rate
        for line in self.utterance.script.read(text):
            if (silence := self.utterance.pause(line)).duration:
                position += len(silence.samples)
                yield silence
            key = hashlib.sha256(ascii((line.tokens.ids, line.source)).encode()).hexdigest()[:16]
            recalled = self.journal.recall(key) if self.journal else None
            if recalled:
                audio, notes = Audio(recalled[0], rate), recalled[1]
                yield audio
            else:
                audio, notes = yield from self._say(line)
            if self.utterance.state.is_cancelled():
                return
            if self.journal and not recalled:
                self.journal.record(key, audio.samples, notes)
            self._account(line, audio, notes, position / rate, recalled is not None)
            position += len(audio.samples)

    def _say(self, line: Line) -> Generator[Audio, None, tuple[Audio, dict[str, Any]]]:
        if self.recognizer:
            from mlx_engines.tasks.narration.checking import say_checked

            audio, notes = say_checked(self.utterance, line, self.recognizer)
            yield audio
            return audio, notes
        chunks = []
        for chunk in self.utterance.say(line):
            chunks.append(chunk)
            yield chunk
        return self.utterance.joined(chunks), {}

    def _account(self, line: Line, audio: Audio, notes: dict[str, Any], start: float, recalled: bool) -> None:
        report = self.report
        report.duration = start + audio.duration
        report.segments += 1
        report.resumed += recalled
        report.retried += notes.get("takes", 1) > 1
        if "heard" in notes:
            report.bad.append(BadSegment(start, line.source, notes["heard"], notes["rate"]))
        if self.on_cue and audio.duration:
            # Models put silence of their own around a line.
            level = np.abs(audio.samples)
            first, last = np.flatnonzero(level >= _AUDIBLE * level.max())[[0, -1]] / audio.sample_rate
            self.on_cue(start + first, start + last, line.source)
        if self.on_progress:
            self.on_progress(self.estimate.advance(line.source, report.duration, recalled=recalled))
