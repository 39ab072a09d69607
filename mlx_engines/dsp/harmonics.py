"""The harmonic source of a neural source-filter vocoder: sines at multiples of each frame's pitch, with noise."""

import math
from dataclasses import dataclass

import mlx.core as mx
import numpy as np

VOICED_ABOVE = 10  # Hz
AMPLITUDE, VOICED_NOISE, UNVOICED_NOISE = 0.1, 0.003, 0.1 / 3


@dataclass(frozen=True)
class Harmonics:
    """A pitch is (batch, frames, 1), in hertz. Turns and noise are (batch, frames, hop, count)."""

    count: int
    hop: int
    rate: int

    def advance(self, pitch: mx.array, start: np.ndarray) -> tuple[mx.array, np.ndarray]:
        """The cycles, modulo one, before each frame, from those at the `start`; and the start of what follows.

        The running sum is taken in double precision on the host; in single precision it would drift.
        """
        turns = np.array(pitch).astype(np.float64) * np.arange(1, self.count + 1) * (self.hop / self.rate)
        phases = mx.array(((turns.cumsum(axis=1) - turns + start) % 1).astype(np.float32))
        return phases, (start + turns.sum(axis=1, keepdims=True)) % 1

    def turns(self, pitch: mx.array, samples: np.ndarray) -> mx.array:
        """The cycles that each number of `samples` takes at a frame's pitch."""
        steps = np.outer(samples, np.arange(1, self.count + 1)) / self.rate
        return pitch[:, :, None] * mx.array(steps.astype(np.float32))

    def interpolated_turns(self, pitch: mx.array, follows: mx.array, after: mx.array) -> mx.array:
        """The phase at each frame's end, interpolated between the frames' centres.

        `follows` is 0 for the first frame and else 1. `after` is the next frame's pitch, and 0 for the last.
        """
        from_centre = np.arange(self.hop) + 0.5 - self.hop / 2
        whole = self.turns(pitch, np.full(self.hop, self.hop))
        return whole + (self.turns(pitch * follows, from_centre.clip(max=0)) + self.turns(after, from_centre.clip(0)))

    def waves(self, pitch: mx.array, phases: mx.array, turns: mx.array, noise: mx.array) -> mx.array:
        """Each harmonic, `turns` on from its frame's phase. An unvoiced frame has noise alone."""
        sines = AMPLITUDE * mx.sin(2 * math.pi * (turns - mx.floor(turns) + phases[:, :, None]))
        noise = noise.reshape(*pitch.shape[:2], self.hop, self.count)
        return mx.where(pitch[:, :, None] > VOICED_ABOVE, sines + VOICED_NOISE * noise, UNVOICED_NOISE * noise)
