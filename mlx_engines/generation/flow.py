"""Sampling a flow-matching model with Euler's method."""

from collections.abc import Callable, Iterator

import mlx.core as mx
import numpy as np


def euler(
    velocity: Callable[[mx.array, int], mx.array], x: mx.array, times: np.ndarray, guidance: float = 0
) -> Iterator[mx.array]:
    """The state after each step, not yet evaluated. There is one more time than there are steps.

    `velocity(x, step)` has one row, or with guidance two: the conditioned branch, then the other.
    """
    for step, size in enumerate(np.diff(times).tolist()):
        change = velocity(x, step)
        if guidance:
            change = change[:1] + guidance * (change[:1] - change[1:])
        x = x + size * change
        yield x
