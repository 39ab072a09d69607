"""Changing the number of frames, as `torch.nn.functional.interpolate` does."""

import mlx.core as mx
import numpy as np


def stretched(x: mx.array, frames: int) -> mx.array:
    """Linear interpolation between the frames' centres."""
    last = x.shape[1] - 1
    places = ((np.arange(frames) + 0.5) * float(np.float32(x.shape[1] / frames)) - 0.5).clip(0, last).astype(np.float32)
    before = places.astype(np.int32)
    share = mx.array((places - before)[:, None], x.dtype)
    return x[:, mx.array(before)] * (1 - share) + x[:, mx.array(np.minimum(before + 1, last))] * share


def stretched_nearest(x: mx.array, frames: int) -> mx.array:
    """The mode "nearest", which rounds down. torch finds each place in float32."""
    return _nearest(x, frames, np.float32(x.shape[1]) / np.float32(frames))


def scaled_nearest(x: mx.array, factor: float) -> mx.array:
    """The same with a `scale_factor`, which sets the places even where the count of frames is rounded."""
    return _nearest(x, int(x.shape[1] * factor), np.float32(1 / factor))


def _nearest(x: mx.array, frames: int, step: np.float32) -> mx.array:
    places = np.arange(frames, dtype=np.float32) * step
    return x[:, mx.array(np.minimum(places.astype(np.int32), x.shape[1] - 1))]
