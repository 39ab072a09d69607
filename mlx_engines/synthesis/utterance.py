"""One text being spoken: its lines, the pauses between them, and their sound."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.reader import resample_blocks
from mlx_engines.audio.timeline import Timeline
from mlx_engines.contract.events import Chunk, Event
from mlx_engines.contract.job import Job, Request, UtteranceState, Voice
from mlx_engines.runtime import worker
from mlx_engines.synthesis.script import PAUSES, Line, Script
from mlx_engines.synthesis.text_input import Text
from mlx_engines.synthesis.voices.conditioning import Conditioner

if TYPE_CHECKING:
    from mlx_engines.synthesis.batcher import Batcher, Take
    from mlx_engines.synthesis.speaker import Speaker
    from mlx_engines.synthesis.timings import Aligner


@dataclass(frozen=True)
class Utterance:
    speaker: "Speaker"
    conditioner: Conditioner
    batcher: "Batcher"
    request: Request
    voice: Voice
    state: UtteranceState
    script: Script
    aligner: "Aligner"
    live: bool  # somebody is waiting to listen

    @property
    def sample_rate(self) -> int:
        return self.request.sample_rate or self.speaker.bundle.manifest.sample_rate

    def read_aloud(self, text: Text) -> Generator[Audio, None, None]:
        with self.speaker.resident():
            for lines in self.arrivals(text):
                yield from self.speak(lines)
                if self.state.is_cancelled():
                    return

    def arrivals(self, text: Text) -> Iterator[Iterator[Line]]:
        """The text's lines, in runs. Reading ahead within one never keeps a listener waiting for more text."""
        if isinstance(text, str) or not self.live:
            yield self.script.read(text)
        else:
            yield from map(self.script.feed, text)
            yield self.script.finish()

    def speak(self, lines: Iterable[Line]) -> Generator[Audio, None, None]:
        with closing(self.turns(lines)) as turns:
            for line, events in turns:
                if (silence := self.pause(line)).duration:
                    yield silence
                yield from self.sound(line, events)

    def turns(self, lines: Iterable[Line]) -> Generator[tuple[Line, Iterator[Event]], None, None]:
        """Each line with its events. In a batch, the lines after it are on their way meanwhile."""
        size, unread = self.request.batch_size, iter(lines)
        # Lines that have ended keep no place in the batch, so more are read than it has room for.
        most = 2 * size if size > 1 else 1
        ahead: deque[tuple[Line, Take]] = deque()
        faults: list[Exception] = []

        def read_on() -> bool:
            if len(ahead) == most or faults or self.state.is_cancelled():
                return False
            try:
                if (line := next(unread, None)) is not None:
                    ahead.append((line, self._add(line)))
            except Exception as error:  # the lines before it are still spoken
                faults.append(error)
                return False
            return line is not None

        try:
            while (ahead or read_on()) and not self.state.is_cancelled():
                # For a listener, one more line after each chunk: no chunk then waits for many prompts.
                while not self.live and read_on():
                    pass
                yield ahead[0][0], self._events(ahead[0][1], after_chunk=read_on)
                self._release(ahead.popleft()[1])
            if faults and not self.state.is_cancelled():
                raise faults.pop()
        finally:
            for _, take in ahead:
                self._release(take)

    def say_again(self, line: Line, attempt: int) -> Audio:
        """Another take of the line whose turn it is."""
        self.state.forget(line.tokens)
        take = self._add(line, attempt)
        try:
            return self.joined(self.sound(line, self._events(take)))
        finally:
            self._release(take)

    def pause(self, line: Line) -> Audio:
        """The silence before a line."""
        length = round(self.request.pause * PAUSES[line.break_before] * self.sample_rate)
        return Audio(np.zeros(length, np.float32), self.sample_rate)

    def job(self, line: Line, attempt: int = 0) -> Job:
        """A line's sound depends on the seed, its place and the attempt, and on what the engine has remembered."""
        voice = self.conditioner.complete(self.voice) if self.voice.references else self.voice
        key = worker.run(lambda: self.speaker.random_key((line.index, attempt, self.request.seed)))
        request = self.request
        if "emotion_text" in request.options:
            from mlx_engines.synthesis.emotion import with_described_emotion

            request = with_described_emotion(request, self.speaker.device.type.name)
        return Job(line.tokens, request, voice, self.state, key)

    def sound(self, line: Line, events: Iterable[Event]) -> Iterator[Audio]:
        """A line's chunks, at the rate that was asked for. Their words are timed from the start of each."""
        if not self.request.timings:
            return self._resampled(events)
        from mlx_engines.synthesis.timings import LineTimer

        timer = LineTimer(line, self.script, self.speaker.bundle.manifest.sample_rate)
        return timer.timed(self._resampled(timer.watching(events)), self.aligner, self.state.is_cancelled)

    def joined(self, chunks: Iterable[Audio]) -> Audio:
        placed = list(map(Timeline().place, chunks))
        samples = np.concatenate([np.zeros(0, np.float32), *(chunk.samples for chunk in placed)])
        return Audio(samples, self.sample_rate, tuple(word for chunk in placed for word in chunk.words))

    def _resampled(self, events: Iterable[Event]) -> Iterator[Audio]:
        rate = self.speaker.bundle.manifest.sample_rate
        spoken = (Audio(event.samples, rate) for event in events if isinstance(event, Chunk))
        return (chunk for chunk in resample_blocks(spoken, self.sample_rate) if chunk.duration)

    def _add(self, line: Line, attempt: int = 0) -> "Take":
        job = self.job(line, attempt)
        return worker.run(lambda: self.batcher.add(job, live=self.live, first=line.index == 0))

    def _release(self, take: "Take") -> None:
        worker.submit(partial(self.batcher.release, take))

    def _events(self, take: "Take", after_chunk: Callable[[], object] = lambda: None) -> Iterator[Event]:
        while not self.state.is_cancelled():
            event = worker.run(partial(self.batcher.step, take))
            if event is None or self.state.is_cancelled():
                return
            yield event
            if isinstance(event, Chunk):
                after_chunk()
