"""Rotary position embeddings. A decoder asks for its positions once, and every layer uses the result."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.nn.activations import Activation
from mlx_engines.nn.lm_parts import lm_module
from mlx_engines.nn.positions import positions_from

Rotate = Callable[..., mx.array]  # over (batch, heads, time, head width). An `UnfusedRope`'s also takes `HeadGains`


class HeadGains(NamedTuple):
    """What to multiply by before rotating, for query heads that are followed by key heads."""

    query_heads: int
    queries: mx.array  # (head width,)
    keys: mx.array


class Rope(nn.Module):
    """mlx-lm's fused RoPE. `scaling` is transformers' `rope_scaling`."""

    def __init__(
        self, head_width: int, theta: float, interleaved: bool = False, scaling: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__()
        self.fused = lm_module("rope_utils").initialize_rope(head_width, theta, interleaved, scaling and dict(scaling))
        self.is_scaled = bool(scaling)

    def at(self, offset: int | mx.array, length: int) -> Rotate:
        """For `length` positions from `offset`, which is one for all rows or one for each."""
        return partial(self.fused, offset=offset)

    def unfused(self) -> "ComputedRope":
        assert not self.is_scaled
        return ComputedRope(self.fused.dims, self.fused.base, self.fused.traditional)


class LongRope(Rope):
    """With a factor for each wavelength. mlx-lm's takes a second kernel for the magnitude, even where that is 1."""

    def __init__(self, theta: float, factors: Sequence[float], magnitude: float = 1) -> None:
        super().__init__(2 * len(factors), theta)
        self.is_scaled = True
        self.magnitude = magnitude
        self._periods = mx.array(theta ** (np.arange(len(factors)) / len(factors)) * factors, mx.float32)

    def at(self, offset: int | mx.array, length: int) -> Rotate:
        def rotate(x: mx.array) -> mx.array:
            y = mx.fast.rope(x, x.shape[-1], traditional=False, base=None, scale=1, offset=offset, freqs=self._periods)
            return y if self.magnitude == 1 else y * self.magnitude

        return rotate


class UnfusedRope(nn.Module):
    """RoPE from cosines and sines that a subclass gives: for a model that rounds them, for export, or with gains."""

    def __init__(self, interleaved: bool) -> None:
        super().__init__()
        self.interleaved = interleaved
        self.rotation = Activation(_rotation)
        self.scaled_rotation = Activation(_scaled_rotation)
        self._signs = mx.array([-1.0, 1.0] if interleaved else [[-1.0], [1.0]])

    def factors(self, offset: int | mx.array, length: int) -> tuple[mx.array, mx.array]:
        """The cosines and sines of those positions, (1 or batch, time, head width / 2)."""
        raise NotImplementedError

    def at(self, offset: int | mx.array, length: int) -> Rotate:
        pair_axis = -1 if self.interleaved else -2
        cos, sin = (mx.expand_dims(factor, (1, pair_axis)) for factor in self.factors(offset, length))

        def rotate(x: mx.array, gains: HeadGains | None = None) -> mx.array:
            operands = (*self._pairs(x), cos, sin, self._signs)
            if gains is None:
                return self.rotation(*operands).flatten(-2)
            is_query = mx.array([head < gains.query_heads for head in range(x.shape[1])]).reshape(-1, 1, 1, 1)
            weights = (*self._pairs(gains.queries), *self._pairs(gains.keys))
            return self.scaled_rotation(*operands, is_query, *weights).flatten(-2)

        return rotate

    def _pairs(self, x: mx.array) -> tuple[mx.array, mx.array]:
        """The channels in pairs, and with each pair swapped."""
        pairs = mx.unflatten(x, -1, (-1, 2) if self.interleaved else (2, -1))
        return pairs, pairs[..., ::-1] if self.interleaved else pairs[..., ::-1, :]


class ComputedRope(UnfusedRope):
    """For any number of positions."""

    def __init__(self, head_width: int, theta: float, interleaved: bool) -> None:
        super().__init__(interleaved)
        self.frequencies = 1 / np.float32(theta) ** (np.arange(0, head_width, 2, dtype=np.float32) / head_width)

    def factors(self, offset: int | mx.array, length: int) -> tuple[mx.array, mx.array]:
        if isinstance(offset, int):  # the host knows these positions, so they take no kernels
            known = np.arange(offset, offset + length, dtype=np.float32)[None, :, None] * self.frequencies
            return mx.array(np.cos(known)), mx.array(np.sin(known))
        angles = positions_from(offset, length).astype(mx.float32)[..., None] * mx.array(self.frequencies)
        return mx.cos(angles), mx.sin(angles)


class TableRope(UnfusedRope):
    """From tables of (positions, head width / 2). An offset that is an array starts over when it outruns them."""

    def __init__(self, cos: mx.array, sin: mx.array, interleaved: bool) -> None:
        super().__init__(interleaved)
        self._cos = cos
        self._sin = sin

    def factors(self, offset: int | mx.array, length: int) -> tuple[mx.array, mx.array]:
        if isinstance(offset, int):
            return self._cos[None, offset : offset + length], self._sin[None, offset : offset + length]
        rows = positions_from(offset, length) % len(self._cos)
        return self._cos[rows], self._sin[rows]


def _rotation(pairs: mx.array, swapped: mx.array, cos: mx.array, sin: mx.array, signs: mx.array) -> mx.array:
    return (pairs * cos + swapped * (sin * signs)).astype(pairs.dtype)


def _scaled_rotation(
    pairs: mx.array,
    swapped: mx.array,
    cos: mx.array,
    sin: mx.array,
    signs: mx.array,
    is_query: mx.array,
    query_gains: mx.array,
    swapped_query_gains: mx.array,
    key_gains: mx.array,
    swapped_key_gains: mx.array,
) -> mx.array:
    cos = cos * mx.where(is_query, query_gains, key_gains)
    sin = sin * mx.where(is_query, swapped_query_gains, swapped_key_gains)
    return _rotation(pairs, swapped, cos, sin, signs)
