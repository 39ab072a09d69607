"""One text being spoken: its lines, the pauses between them, and their sound."""

import itertools
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.reader import resample_blocks
from mlx_engines.contract.events import Chunk
from mlx_engines.contract.job import Job, Request, UtteranceState, Voice
from mlx_engines.g2p.types import Break
from mlx_engines.runtime import worker
from mlx_engines.synthesis.script import Line, Script
from mlx_engines.synthesis.voices.conditioning import Conditioner

if TYPE_CHECKING:
    from mlx_engines.synthesis.speaker import Speaker

# As multiples of the pause between sentences.
_PAUSES = {Break.NONE: 0.0, Break.CLAUSE: 0.25, Break.SENTENCE: 1.0, Break.PARAGRAPH: 3.0, Break.HEADING: 5.0}


@dataclass(frozen=True)
class Utterance:
    speaker: "Speaker"
    conditioner: Conditioner
    request: Request
    voice: Voice
    state: UtteranceState
    script: Script

    @property
    def sample_rate(self) -> int:
        return self.request.sample_rate or self.speaker.bundle.manifest.sample_rate

    def speak(self, lines: Iterable[Line]) -> Generator[Audio, None, None]:
        for line in lines:
            if (silence := self.pause(line)).duration and not self.state.is_cancelled():
                yield silence
            yield from self.say(line)
            if self.state.is_cancelled():
                return

    def pause(self, line: Line) -> Audio:
        """The silence before a line."""
        length = round(self.request.pause * _PAUSES[line.break_before] * self.sample_rate)
        return Audio(np.zeros(length, np.float32), self.sample_rate)

    def job(self, line: Line, attempt: int = 0) -> Job:
        """A line's sound depends on the seed, its place and the attempt, and on what the engine has remembered."""
        voice = self.conditioner.complete(self.voice) if self.voice.references else self.voice
        key = worker.run(lambda: self.speaker.random_key((line.index, attempt, self.request.seed)))
        return Job(line.tokens, self.request, voice, self.state, key)

    def say(self, line: Line, attempt: int = 0) -> Generator[Audio, None, None]:
        if self.state.is_cancelled():
            return
        rate = self.speaker.bundle.manifest.sample_rate
        with closing(worker.iterate(self.speaker.speak([self.job(line, attempt)]))) as events:
            wanted = itertools.takewhile(lambda _: not self.state.is_cancelled(), events)
            spoken = (Audio(event.samples, rate) for event in wanted if isinstance(event, Chunk))
            yield from (chunk for chunk in resample_blocks(spoken, self.sample_rate) if chunk.duration)

    def joined(self, chunks: Iterable[Audio]) -> Audio:
        samples = np.concatenate([np.zeros(0, np.float32), *(chunk.samples for chunk in chunks)])
        return Audio(samples, self.sample_rate)
