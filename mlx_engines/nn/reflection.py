"""Reflect padding, for convolutions over a whole signal."""

import mlx.core as mx
import numpy as np

from mlx_engines.nn.streaming import Carry, Zeros


class Reflection(Carry):
    """A convolution that takes this as its `Carry` sees the signal mirrored beyond its ends, instead of zeros."""

    def __init__(self) -> None:
        super().__init__(final=True)

    def context(self, name: str, x: mx.array, left: int, right: int) -> tuple[mx.array, Zeros]:
        if left + right:
            x = x[:, mx.array(np.pad(np.arange(x.shape[1], dtype=np.int32), (left, right), mode="reflect"))]
        return x, (0, 0)
