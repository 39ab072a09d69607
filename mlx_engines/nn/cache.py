"""What a decoder keeps from step to step. It belongs to an utterance, never to a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import mlx.core as mx

from mlx_engines.nn.lm_parts import lm_module

KeysAndValues = tuple[mx.array, mx.array]  # each (batch, heads, time, head width)


class LayerCache(Protocol):
    def update_and_fetch(self, keys: mx.array, values: mx.array) -> KeysAndValues:
        """Appends these, and returns all so far."""


@dataclass
class DecoderCache:
    """Each layer's keys and values. In a ragged batch, rows are padded on the left, so that they end together."""

    layers: Sequence[Any]  # a `LayerCache` for each: mlx-lm's, except in an export
    length: int | mx.array = 0  # positions so far, with any padding; an array in an export
    padding: Sequence[int] = ()  # of each row; empty unless rows have been merged
    memory: Sequence[KeysAndValues] | None = None  # each layer's, for cross-attention
    memory_mask: mx.array | None = None  # added to its scores: (batch, 1, 1, memory's positions)

    @classmethod
    def empty(cls, layers: int, block: int = 256) -> "DecoderCache":
        """It grows by `block` positions at a time, and is written in place."""
        caches = [lm_module("cache").KVCache() for _ in range(layers)]
        for cache in caches:
            cache.step = block
        return cls(caches)

    @classmethod
    def merge(cls, caches: Sequence["DecoderCache"]) -> "DecoderCache":
        """One batch of the rows of several caches, none of them merged before."""
        if len(caches) == 1:
            return caches[0]
        contents = [cache.contents() for cache in caches]
        length = max(own[0][0].shape[2] for own in contents)
        padding = [length - keys.shape[2] for (keys, _), *_ in contents for _ in range(len(keys))]
        merged = cls([lm_module("cache").BatchKVCache(padding) for _ in contents[0]], length, padding)
        for layer, pairs in zip(merged.layers, zip(*contents, strict=True), strict=True):
            layer.update_and_fetch(*_stacked(pairs, left=True))
        if memories := [cache.memory for cache in caches if cache.memory is not None]:
            merged.memory = [_stacked(pairs, left=False) for pairs in zip(*memories, strict=True)]
            sizes = [keys.shape[2] for (keys, _), *_ in memories for _ in range(len(keys))]
            if min(sizes) < max(sizes):
                real = mx.arange(max(sizes)) < mx.array(sizes)[:, None, None, None]
                merged.memory_mask = mx.where(real, 0.0, -mx.inf)
        return merged

    def keep(self, rows: Sequence[int]) -> None:
        """Drops a merged batch's other rows."""
        index = mx.array(list(rows))
        for layer in self.layers:
            layer.filter(index)  # which also drops the padding that the remaining rows all have
        common = min(self.padding[row] for row in rows)
        self.length = self.length - common
        self.padding = [self.padding[row] - common for row in rows]
        if self.memory is not None:
            self.memory = [(keys[index], values[index]) for keys, values in self.memory]
        if self.memory_mask is not None:
            self.memory_mask = self.memory_mask[index]

    @property
    def offset(self) -> int | mx.array:
        """The next position: one for all rows, or one for each."""
        return self.length - mx.array(list(self.padding)) if any(self.padding) else self.length

    def mask(self, positions: int) -> mx.array | str | None:
        """The causal mask for that many new positions."""
        if any(self.padding):
            mask: mx.array = self.layers[0].make_mask(positions)
            return mask
        return "causal" if positions > 1 else None

    def contents(self) -> list[KeysAndValues]:
        return [layer.keys_and_values() for layer in self.layers]

    @property
    def bookkeeping(self) -> list[mx.array]:
        """Arrays that no output depends on. Unless each step evaluates them, their graphs grow without end."""
        return [layer.offset for layer in self.layers] if self.padding else []


def _stacked(pairs: Sequence[KeysAndValues], *, left: bool) -> KeysAndValues:
    length = max(keys.shape[2] for keys, _ in pairs)

    def padded(x: mx.array) -> mx.array:
        missing = length - x.shape[2]
        return mx.pad(x, [(0, 0), (0, 0), (missing, 0) if left else (0, missing), (0, 0)])

    keys, values = (mx.concatenate([padded(x) for x in side]) for side in zip(*pairs, strict=True))
    return keys, values
