"""Sampling a flow-matching model with Euler's method."""

from collections.abc import Callable, Iterator

import mlx.core as mx
import numpy as np

from mlx_engines.generation.guidance import guide


def even_times(start: float, stop: float, steps: int) -> np.ndarray:
    """`torch.linspace`, which works from both ends in float32. A DiT's timestep embedding magnifies a last bit."""
    counts, size = np.arange(steps + 1), float(np.float32((stop - start) / steps))
    return np.where(counts < (steps + 1) // 2, start + counts * size, stop - (steps - counts) * size).astype(np.float32)


def euler(
    velocity: Callable[[mx.array, int], mx.array],
    x: mx.array,
    times: np.ndarray,
    guidance: float | mx.array | None = None,
) -> Iterator[mx.array]:
    """The batch's state after each step, not yet evaluated. There is one more time than there are steps.

    With `guidance`, which is one strength or (batch, 1, 1), `velocity(x, step)` gives twice the rows: all the
    conditioned ones, then the others. Evaluate each state, since Metal aborts a command buffer that runs too long.
    """
    for step, size in enumerate(np.diff(times).tolist()):
        change = velocity(x, step)
        if guidance is not None:
            change = guide(change[: len(x)], change[len(x) :], guidance)
        x = x + size * change
        yield x
