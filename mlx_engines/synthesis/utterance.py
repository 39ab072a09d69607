"""One text being spoken: its lines, the pauses between them, and their sound."""

import itertools
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.reader import resample_blocks
from mlx_engines.contract.settings import Settings
from mlx_engines.g2p.types import Break
from mlx_engines.runtime import worker
from mlx_engines.synthesis.script import Line, Script
from mlx_engines.synthesis.voices.conditioning import Conditioner

if TYPE_CHECKING:
    from mlx_engines.synthesis.speaker import Model

# As multiples of the pause between sentences.
_PAUSES = {Break.NONE: 0.0, Break.CLAUSE: 0.25, Break.SENTENCE: 1.0, Break.PARAGRAPH: 3.0, Break.HEADING: 5.0}


@dataclass(frozen=True)
class Utterance:
    model: "Model"
    conditioner: Conditioner
    settings: Settings
    script: Script

    @property
    def sample_rate(self) -> int:
        return self.settings.sample_rate or self.model.bundle.manifest.sample_rate

    def speak(self, lines: Iterable[Line]) -> Generator[Audio, None, None]:
        for line in lines:
            if (silence := self.pause(line)).duration and not self.settings.cancel.is_set():
                yield silence
            yield from self.say(line)
            if self.settings.cancel.is_set():
                return

    def pause(self, line: Line) -> Audio:
        """The silence before a line."""
        length = round(self.settings.pause * _PAUSES[line.break_before] * self.sample_rate)
        return Audio(np.zeros(length, np.float32), self.sample_rate)

    def say(self, line: Line, attempt: int = 0) -> Generator[Audio, None, None]:
        """A line's sound depends on the seed, its place and the attempt, and on what the engine has remembered."""
        settings = self.settings
        if settings.cancel.is_set():
            return
        if settings.references:
            settings = self.conditioner.complete(settings)
        rate = self.model.bundle.manifest.sample_rate
        steps = worker.iterate(self.model.speak(line.tokens, settings, (line.index, attempt, settings.seed)))
        with closing(steps):
            wanted = itertools.takewhile(lambda _: not settings.cancel.is_set(), steps)
            chunks = resample_blocks((Audio(samples, rate) for samples in wanted), self.sample_rate)
            yield from (chunk for chunk in chunks if chunk.duration)

    def joined(self, chunks: Iterable[Audio]) -> Audio:
        samples = np.concatenate([np.zeros(0, np.float32), *(chunk.samples for chunk in chunks)])
        return Audio(samples, self.sample_rate)
