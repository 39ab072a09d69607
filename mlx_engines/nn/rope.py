"""Rotary position embeddings. A decoder asks for its positions once, and every layer uses the result."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation
from mlx_engines.nn.lm_parts import lm_module
from mlx_engines.nn.positions import positions_from

Rotate = Callable[[mx.array], mx.array]  # over (batch, heads, time, head width)


class Rope(nn.Module):
    """mlx-lm's fused RoPE. `scaling` is transformers' `rope_scaling`."""

    def __init__(
        self, head_width: int, theta: float, interleaved: bool = False, scaling: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__()
        self.fused = lm_module("rope_utils").initialize_rope(head_width, theta, interleaved, scaling and dict(scaling))

    def at(self, offset: int | mx.array, length: int) -> Rotate:
        """For `length` positions from `offset`, which is one for all rows or one for each."""
        return partial(self.fused, offset=offset)


class UnfusedRope(nn.Module):
    """RoPE from cosines and sines that a subclass gives: for a model that rounds them, or for export."""

    def __init__(self, interleaved: bool) -> None:
        super().__init__()
        self.interleaved = interleaved
        self.rotation = Activation(_rotation)

    def factors(self, offset: int | mx.array, length: int) -> tuple[mx.array, mx.array]:
        """What `paired` makes of the cosines and sines, (1 or batch, time, head width / 2), of those positions."""
        raise NotImplementedError

    def paired(self, cos: mx.array, sin: mx.array) -> tuple[mx.array, mx.array]:
        """The factors of a pair of channels, and of that pair swapped."""
        axis = -1 if self.interleaved else -2
        return mx.expand_dims(cos, axis), mx.stack([-sin, sin], axis)

    def at(self, offset: int | mx.array, length: int) -> Rotate:
        cos, sin = (factor[:, None] for factor in self.factors(offset, length))

        def rotate(x: mx.array) -> mx.array:
            pairs = mx.unflatten(x, -1, (-1, 2) if self.interleaved else (2, -1))
            swapped = pairs[..., ::-1] if self.interleaved else pairs[..., ::-1, :]
            return self.rotation(pairs, swapped, cos.astype(x.dtype), sin.astype(x.dtype)).flatten(-2)

        return rotate


class ComputedRope(UnfusedRope):
    """For a stream of any length, whose offset is an array."""

    def __init__(self, frequencies: mx.array, interleaved: bool) -> None:
        super().__init__(interleaved)
        self._frequencies = frequencies

    def factors(self, offset: int | mx.array, length: int) -> tuple[mx.array, mx.array]:
        angles = positions_from(offset, length).astype(mx.float32)[..., None] * self._frequencies
        return self.paired(mx.cos(angles), mx.sin(angles))


class TableRope(UnfusedRope):
    """From tables of (positions, head width / 2). An offset that is an array starts over when it outruns them."""

    def __init__(self, cos: mx.array, sin: mx.array, interleaved: bool) -> None:
        super().__init__(interleaved)
        self._cos, self._sin = self.paired(cos, sin)

    def factors(self, offset: int | mx.array, length: int) -> tuple[mx.array, mx.array]:
        if isinstance(offset, int):
            return self._cos[None, offset : offset + length], self._sin[None, offset : offset + length]
        rows = positions_from(offset, length) % len(self._cos)
        return self._cos[rows], self._sin[rows]


def _rotation(pairs: mx.array, swapped: mx.array, cos: mx.array, sin: mx.array) -> mx.array:
    return pairs * cos + swapped * sin
