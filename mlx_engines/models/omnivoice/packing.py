"""Sequences of different lengths in one pass, end to end. Padding the shorter would cost as much as the longer."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import mlx.core as mx

from mlx_engines.nn.attention import Attention, join_heads
from mlx_engines.nn.rope import HeadGains, Rope, UnfusedRope


class Packing:
    """Where the sequences lie. As a block's `rotate`, it counts each one's positions from zero."""

    def __init__(self, lengths: Sequence[int], rope: Rope | UnfusedRope) -> None:
        self.spans = [slice(end - length, end) for length, end in zip(lengths, accumulate(lengths), strict=True)]
        self._rotations = [rope.at(0, length) for length in lengths]

    def __call__(self, x: mx.array, *gains: HeadGains) -> mx.array:
        parts = [rotate(x[:, :, span], *gains) for span, rotate in zip(self.spans, self._rotations, strict=True)]
        return mx.concatenate(parts, axis=2)


class PackedAttention(Attention):
    """Each sequence attends to all of itself, and to no other."""

    def __call__(self, x: mx.array, *_: Any, rotate: Any = None, biased: bool = True, **__: Any) -> mx.array:
        queries, keys, values = self._positioned(x, rotate)
        parts = []
        for span in rotate.spans:
            own = queries[:, :, span]
            # Without a mask, the heads that share their keys are one longer run of queries, which any kernel takes.
            grouped = own.reshape(len(x), self.kv_heads, -1, own.shape[-1])
            attended = self.kernel(grouped, keys[:, :, span], values[:, :, span], self.scale, None)
            parts.append(join_heads(attended.reshape(own.shape)))
        return self.o_proj(mx.concatenate(parts, axis=1), biased=biased)
