"""Making a patch from noise, with the guidance of CFG-Zero* (Fan et al., 2025)."""

from collections import deque
from dataclasses import dataclass
from functools import partial

import mlx.core as mx
import numpy as np

from mlx_engines.generation.flow import euler, even_times
from mlx_engines.generation.guidance import guide
from mlx_engines.models.voxcpm.local import PatchDiT
from mlx_engines.nn.compiling import Traces

_SKIPPED = 0.04  # of the times, and at least the first: there the velocity is taken as zero


def flow_times(steps: int) -> np.ndarray:
    """From 1 to 0, less those that are skipped. They are rounded as torch's are, since the DiT magnifies a last bit."""
    even = even_times(1, 0, steps)
    cosines = np.cos(np.float32(np.pi / 2) * even, dtype=np.float64).astype(np.float32)
    times: np.ndarray = even + (cosines - 1 + even)
    return times[max(1, int(len(times) * _SKIPPED)) :]


@dataclass(frozen=True)
class Schedule:
    times: np.ndarray
    embedded: list[mx.array]  # for each step


class PatchFlow:
    def __init__(self, dit: PatchDiT, mean_flow: bool, compiled: bool) -> None:
        self._dit = dit
        self._mean_flow = mean_flow
        self._traces = Traces(compiled, dit)

    def schedule(self, steps: int) -> Schedule:
        times = flow_times(steps)
        sizes = -np.diff(times) * self._mean_flow
        return Schedule(times, list(self._dit.embed_times(times[:-1], sizes)))

    def solve(
        self, noise: mx.array, hidden: mx.array, previous: mx.array, schedule: Schedule, scales: mx.array
    ) -> mx.array:
        """Patches like `noise` and `previous`: (batch, frames, channels), in float32. `scales` is (batch, 1, 1)."""
        dit = self._dit
        states, previous = dit.embed_states(hidden), dit.previous_proj(previous.astype(dit.dtype))
        # The unconditioned branch loses the language models' states, and keeps the patch before.
        both = mx.concatenate([states, mx.zeros_like(states)]), mx.concatenate([previous, previous])
        velocity = partial(self._traces.get(None, self._velocity), scales - 1, *both)
        return deque(euler(lambda x, step: velocity(x, schedule.embedded[step]), noise, schedule.times), 1)[0]

    def _velocity(
        self, strengths: mx.array, states: mx.array, previous: mx.array, x: mx.array, time: mx.array
    ) -> mx.array:
        x = x.astype(self._dit.dtype)
        conditioned, free = mx.split(self._dit(mx.concatenate([x, x]), states, time, previous).astype(mx.float32), 2)
        overlap, power = ((free * other).sum(axis=(1, 2), keepdims=True) for other in (conditioned, free))
        return guide(conditioned, free * (overlap / (power + 1e-8)), strengths)
