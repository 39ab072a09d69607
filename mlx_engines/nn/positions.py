"""Positions, and the frequencies of their sinusoidal embeddings."""

import math

import mlx.core as mx
import numpy as np


def positions_from(offset: int | mx.array, length: int) -> mx.array:
    """(1 or batch, length), from one offset for all rows or one for each."""
    if isinstance(offset, int):
        return mx.arange(offset, offset + length)[None]
    return offset[:, None] + mx.arange(length)


def timescales(count: int, steps: int) -> np.ndarray:
    """Frequencies that fall from 1 by 10,000 in `steps`, rounded as torch's are: large arguments magnify a last bit."""
    exponents = np.arange(count, dtype=np.float32) * np.float32(-math.log(10_000) / steps)
    return np.exp(exponents.astype(np.float64)).astype(np.float32)
