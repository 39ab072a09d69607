"""A narration's chunks, line by line: recalled from the journal, checked, or spoken as a stream."""

import hashlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.words import Word, shifted
from mlx_engines.contract.events import Event
from mlx_engines.contract.job import Example
from mlx_engines.synthesis.script import Line
from mlx_engines.synthesis.text_input import Text
from mlx_engines.synthesis.utterance import Utterance
from mlx_engines.tasks.narration.journal import Journal, packed, unpacked
from mlx_engines.tasks.narration.progress import Estimate, Progress
from mlx_engines.transcription.subtitles import Cue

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
    words: list[Word] = field(default_factory=list)  # with `timings=True`


@dataclass
class Narrator:
    utterance: Utterance
    report: Narration
    estimate: Estimate
    journal: Journal | None
    recognizer: "Recognizer | None"
    on_cue: Callable[[Cue, Sequence[Word]], None] | None
    on_words: Callable[[Sequence[Word]], None] | None
    on_progress: Callable[[Progress], None] | None
    _position: int = 0  # samples so far

    def chunks(self, text: Text) -> Generator[Audio, None, None]:
        utterance = self.utterance
        with utterance.speaker.resident():
            for lines in utterance.arrivals(text):
                with closing(utterance.turns((yield from self._replay(lines)))) as turns:
                    for line, events in turns:
                        yield from self._say(line, events)
                if utterance.state.is_cancelled():
                    return

    def _replay(self, lines: Iterator[Line]) -> Generator[Audio, None, Iterator[Line]]:
        """The lines that the journal has. Returns the rest."""
        if self.journal is None:
            return lines
        for line in lines:
            recalled = None if self.utterance.state.is_cancelled() else self.journal.recall(_key(line))
            if recalled is None:
                return chain([line], lines)
            samples, notes = recalled
            audio = Audio(samples, self.utterance.sample_rate, self._recalled_words(line, notes))
            self.utterance.state.examples += [Example(line.tokens, unpacked(kept)) for kept in notes.get("kept", ())]
            yield from self._pause(line)
            yield audio
            self._account(line, audio, notes, recalled=True)
        return lines

    def _say(self, line: Line, events: Iterator[Event]) -> Iterator[Audio]:
        utterance = self.utterance
        yield from self._pause(line)
        if self.recognizer:
            from mlx_engines.tasks.narration.checking import best_take

            audio, notes = best_take(utterance, line, utterance.joined(utterance.sound(line, events)), self.recognizer)
            yield audio
        else:
            chunks = []
            for chunk in utterance.sound(line, events):
                chunks.append(chunk)
                yield chunk
            audio, notes = utterance.joined(chunks), {}
        if not utterance.state.is_cancelled():
            if self.journal:
                kept = [packed(example.frames) for example in utterance.state.examples if example.tokens is line.tokens]
                more = {"kept": kept, "times": [(word.start, word.end) for word in audio.words]}
                self.journal.record(_key(line), audio.samples, notes | {name: own for name, own in more.items() if own})
            self._account(line, audio, notes, recalled=False)

    def _recalled_words(self, line: Line, notes: dict[str, Any]) -> tuple[Word, ...]:
        """Their spans are the line's, since an edit to the markup before it may have moved them."""
        pairs = zip(self.utterance.script.spoken_words(line), notes["times"], strict=False) if "times" in notes else ()
        return tuple(Word(word.source, start, end, word.span) for word, (start, end) in pairs)

    def _pause(self, line: Line) -> Iterator[Audio]:
        if (silence := self.utterance.pause(line)).duration:
            self._position += len(silence.samples)
            yield silence

    def _account(self, line: Line, audio: Audio, notes: dict[str, Any], *, recalled: bool) -> None:
        report, start = self.report, self._position / audio.sample_rate
        self._position += len(audio.samples)
        report.duration = start + audio.duration
        report.segments += 1
        report.resumed += recalled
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
            self.on_progress(self.estimate.advance(line.source, report.duration, recalled=recalled))


def _key(line: Line) -> str:
    fitted = [line.tokens.frames] if line.tokens.frames else []
    return hashlib.sha256(ascii((line.tokens.ids, line.source, *fitted)).encode()).hexdigest()[:16]
