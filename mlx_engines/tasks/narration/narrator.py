"""A narration's track: its lines with their pauses, at their loudness, and what is reported of each."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.words import Word, shifted
from mlx_engines.synthesis.script import Line
from mlx_engines.synthesis.text_input import Text
from mlx_engines.tasks.narration.progress import Estimate, Progress
from mlx_engines.tasks.narration.reading import Reading, Step
from mlx_engines.tasks.narration.take import Take, voice_of
from mlx_engines.transcription.subtitles import Cue

if TYPE_CHECKING:
    from mlx_engines.audio.loudness import Leveller
    from mlx_engines.tasks.dubbing.dub import Dub, Overrun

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
    resumed: int = 0  # segments taken from the run that was cut short, or from those kept
    retried: int = 0
    bad: list[BadSegment] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)  # with `timings=True`
    overruns: list["Overrun"] = field(default_factory=list)  # of a dub


@dataclass(kw_only=True)
class Narrator:
    reading: Reading
    report: Narration
    estimate: Estimate
    leveller: "Leveller | None"
    dub: "Dub | None"
    on_line: Callable[[Line], None] | None  # after its pause, and before its sound
    on_cue: Callable[[Cue, Sequence[Word]], None] | None
    on_words: Callable[[Sequence[Word]], None] | None
    on_progress: Callable[[Progress], None] | None
    _position: int = 0  # samples so far

    def chunks(self, text: Text) -> Generator[Audio, None, None]:
        with closing(self.reading.steps(text)) as spoken:
            steps = self._levelled(spoken, self.leveller) if self.leveller else spoken
            for step in self.dub.arrange(steps, self.reading.utterance) if self.dub else self._with_pauses(steps):
                if isinstance(step, Take):
                    self._account(step)
                elif isinstance(step, Line):
                    if self.on_line:
                        self.on_line(step)
                elif step.duration:
                    self._position += len(step.samples)
                    self.report.duration = self._position / step.sample_rate
                    yield step

    def _levelled(self, steps: Iterable[Step], leveller: "Leveller") -> Iterator[Step]:
        """A line's sound waits until all of it is known."""
        for step in steps:
            if isinstance(step, Line):
                yield step
            elif isinstance(step, Take):
                audio = leveller.level(step.audio, voice_of(self.reading.utterance, step.line))
                yield from (audio, replace(step, audio=audio))

    def _with_pauses(self, steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if isinstance(step, Line):
                yield self.reading.utterance.pause(step)
            if not isinstance(step, Line) or step.tokens.ids:
                yield step

    def _account(self, take: Take) -> None:
        report, line, audio, notes = self.report, take.line, take.audio, take.notes
        start = (self._position - len(audio.samples)) / audio.sample_rate if take.start is None else take.start
        report.segments += 1
        report.resumed += take.recalled
        report.retried += notes.get("takes", 1) > 1
        if "heard" in notes:
            report.bad.append(BadSegment(start, line.source, notes["heard"], notes["rate"]))
        words = shifted(audio.words, start)
        if self.on_words:
            self.on_words(words)
        if self.on_cue and audio.duration:
            # Models put silence of their own around a line.
            level = np.abs(audio.samples)
            first, last = np.flatnonzero(level >= _AUDIBLE * level.max())[[0, -1]] / audio.sample_rate
            self.on_cue(Cue(start + first, start + last, line.source), words)
        if self.on_progress:
            self.on_progress(self.estimate.advance(line.source, report.duration, recalled=take.recalled))
