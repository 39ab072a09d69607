"""RoPE as Fish Speech has it: neighbours are paired, and cosines and sines are rounded to bfloat16.

That rounding is up to 0.002, so `mx.fast.rope` would give another model.
"""

from collections.abc import Mapping
from typing import Any

import mlx.core as mx
import numpy as np

from mlx_engines.nn.compiling import fused
from mlx_engines.nn.weights import Form


def _tables(config: Mapping[str, Any], positions: int) -> list[mx.array]:
    """Cosines and sines, (positions, head width / 2). On the host, so that every device rounds alike."""
    exponents = np.arange(0, config["head_width"], 2) / config["head_width"]
    rates = 1 / (config["rope_theta"] ** exponents).astype(np.float32)
    angles = np.outer(np.arange(positions, dtype=np.float32), rates).astype(np.float64)
    return [mx.array(part(angles), mx.float32).astype(mx.bfloat16).astype(mx.float32) for part in (np.cos, np.sin)]


class RoundedRope:
    """For a `Decoder`, which must stay within `positions`."""

    def __init__(self, config: Mapping[str, Any], positions: int, form: Form) -> None:
        self._turn = fused(lambda pairs, swapped, cos, sin: pairs * cos + swapped * sin, form)
        cos, sin = _tables(config, positions)
        self.cos, self.sin = cos[..., None], mx.stack([-sin, sin], axis=-1)
        mx.eval(self.cos, self.sin)

    def __call__(self, x: mx.array, offset: int = 0) -> mx.array:
        span, pairs = slice(offset, offset + x.shape[2]), mx.unflatten(x, -1, (-1, 2))
        return self._turn(pairs, pairs[..., ::-1], self.cos[span], self.sin[span]).flatten(-2)


class RoundedRotation:
    """For a `WindowTransformer`. A stream that outruns the table, as only an exported one can, starts over in it."""

    def __init__(self, config: Mapping[str, Any], positions: int) -> None:
        self.cos, self.sin = _tables(config, positions)
        mx.eval(self.cos, self.sin)

    def __call__(self, positions: mx.array) -> tuple[mx.array, mx.array]:
        rows = positions % len(self.cos)
        return self.cos[rows], self.sin[rows]
