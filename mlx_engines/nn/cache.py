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
    memory_sizes: Sequence[int] = ()  # each row's real positions in it; empty unless rows have been merged
    # Each layer's projections of relative positions, which all rows share: (1, heads, distances, head width).
    relative_keys: Sequence[mx.array] = ()

    @classmethod
    def empty(cls, layers: int, block: int = 256) -> "DecoderCache":
        """It grows by `block` positions at a time, and is written in place."""
        caches = [lm_module("cache").KVCache() for _ in range(layers)]
        for cache in caches:
            cache.step = block
        return cls(caches)

    @classmethod
    def merge(cls, caches: Sequence["DecoderCache"]) -> "DecoderCache":
        """One batch of the rows of several caches."""
        if len(caches) == 1:
            return caches[0]
        contents = [cache.contents() for cache in caches]
        merged = cls.empty(len(contents[0]))
        merged.length = length = max(int(cache.length) for cache in caches)
        merged.padding = [length - int(cache.length) + own for cache in caches for own in cache._row_padding]
        for layer, pairs in zip(merged.layers, zip(*contents, strict=True), strict=True):
            layer.update_and_fetch(*_stacked(pairs, left=True))
        if memories := [cache.memory for cache in caches if cache.memory is not None]:
            sizes = [size for cache in caches for size in cache._row_memory_sizes]
            merged._set_memory([_stacked(pairs, left=False) for pairs in zip(*memories, strict=True)], sizes)
        merged.relative_keys = max(caches, key=lambda cache: int(cache.length)).relative_keys
        return merged

    def keep(self, rows: Sequence[int]) -> None:
        """Drops a merged batch's other rows, and the padding that those which remain all have."""
        index, common = mx.array(list(rows)), min(self.padding[row] for row in rows)
        contents, self.layers = self.contents(), self.empty(len(self.layers)).layers
        for layer, (keys, values) in zip(self.layers, contents, strict=True):
            layer.update_and_fetch(keys[index, :, common:], values[index, :, common:])
        self.length = self.length - common
        self.padding = [self.padding[row] - common for row in rows]
        if self.memory is not None:
            sizes = [self.memory_sizes[row] for row in rows]
            real = index, slice(None), slice(max(sizes))
            self._set_memory([(keys[real], values[real]) for keys, values in self.memory], sizes)

    @property
    def offset(self) -> int | mx.array:
        """The next position: one for all rows, or one for each."""
        return self.length - mx.array(list(self.padding)) if any(self.padding) else self.length

    def mask(self, positions: int) -> mx.array | str | None:
        """The causal mask for that many new positions."""
        if not any(self.padding):
            return "causal" if positions > 1 else None
        keys = mx.arange(int(self.length) + positions)
        real = keys >= mx.array(list(self.padding))[:, None, None, None]
        return real if positions == 1 else real & (keys <= keys[-positions:, None])

    def contents(self) -> list[KeysAndValues]:
        return [layer.keys_and_values() for layer in self.layers]

    @property
    def bytes_per_position(self) -> int:
        """Of one row."""
        return sum(2 * keys.itemsize * keys.shape[1] * keys.shape[3] for keys, _ in self.contents())

    @property
    def _row_padding(self) -> Sequence[int]:
        return self.padding or [0] * len(self.layers[0].keys)

    @property
    def _row_memory_sizes(self) -> Sequence[int]:
        assert self.memory is not None
        keys = self.memory[0][0]
        return self.memory_sizes or [keys.shape[2]] * len(keys)

    def _set_memory(self, memory: Sequence[KeysAndValues], sizes: Sequence[int]) -> None:
        self.memory, self.memory_sizes, self.memory_mask = memory, sizes, None
        if min(sizes) < max(sizes):
            real = mx.arange(max(sizes)) < mx.array(list(sizes))[:, None, None, None]
            self.memory_mask = mx.where(real, 0.0, -mx.inf).astype(memory[0][0].dtype)


def _stacked(pairs: Sequence[KeysAndValues], *, left: bool) -> KeysAndValues:
    length = max(keys.shape[2] for keys, _ in pairs)

    def padded(x: mx.array) -> mx.array:
        missing = length - x.shape[2]
        return mx.pad(x, [(0, 0), (0, 0), (missing, 0) if left else (0, missing), (0, 0)])

    keys, values = (mx.concatenate([padded(x) for x in side]) for side in zip(*pairs, strict=True))
    return keys, values
