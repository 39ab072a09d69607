"""Solving the flow, from noise to mel frames."""

from collections.abc import Iterator, Sequence

import mlx.core as mx
import numpy as np

from mlx_engines.generation.flow import euler
from mlx_engines.models.f5_tts.config import Options
from mlx_engines.models.f5_tts.model import F5TTS

_LEAST_GUIDANCE = 1e-5
# Empirically pruned step sampling (EPSS): for these numbers of steps, which of 32 even times are kept.
_PRUNED = {
    5: (0, 2, 4, 8, 16, 32),
    6: (0, 2, 4, 6, 8, 16, 32),
    7: (0, 2, 4, 6, 8, 16, 24, 32),
    10: (0, 2, 4, 6, 8, 12, 16, 20, 24, 28, 32),
    12: (0, 2, 4, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32),
    16: (0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32),
}


def timesteps(steps: int, sway: float) -> np.ndarray:
    """From 0 to 1. A negative sway spends more of the steps near the noise."""
    # Rounded at each stage as torch rounds, since the timestep embedding multiplies an error by 1000.
    times = (np.divide(_PRUNED[steps], 32) if steps in _PRUNED else np.linspace(0, 1, steps + 1)).astype(np.float32)
    cosines = np.cos((np.float32(np.pi / 2) * times).astype(np.float64)).astype(np.float32)
    return np.asarray(times + np.float32(sway) * (cosines - 1 + times))


def solve(model: F5TTS, mel: mx.array, ids: Sequence[int], options: Options, key: mx.array) -> Iterator[mx.array]:
    """All the frames after each Euler step, not yet evaluated. `mel` is zero where it is to be generated."""
    guided = options.guidance >= _LEAST_GUIDANCE
    times = timesteps(options.steps, options.sway)
    velocity = model.velocity(model.context(mel, ids, guided), times[:-1])
    return euler(velocity, mx.random.normal(mel.shape, key=key), times, options.guidance if guided else None)
