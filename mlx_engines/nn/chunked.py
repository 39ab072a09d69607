"""Chunk-causal attention, in which a position sees its own chunk and every earlier one, and its stream's cache."""

import copy

import mlx.core as mx

from mlx_engines.nn.cache import KeysAndValues
from mlx_engines.nn.padding import Padding, key_mask
from mlx_engines.nn.streaming import Carry


class PiecewiseCache:
    """One layer's keys and values, in pieces that are never written to: forks share them, and none has spare room."""

    def __init__(self) -> None:
        self.shared: tuple[KeysAndValues, ...] = ()
        self.own: tuple[KeysAndValues, ...] = ()
        self.final = False

    def update_and_fetch(self, keys: mx.array, values: mx.array) -> KeysAndValues:
        everything = _joined([*self.shared, *self.own, (keys, values)])
        if self.final:
            self.shared = self.own = ()
            return everything
        # A piece absorbs those before it that are no longer, so there are few, and each is seldom copied.
        kept, absorbed = list(self.own), [(keys, values)]
        while kept and kept[-1][0].shape[2] <= sum(piece.shape[2] for piece, _ in absorbed):
            absorbed.insert(0, kept.pop())
        # Alone it is copied, since as a view it would keep the queries alive.
        self.own = (*kept, _joined(absorbed) if len(absorbed) > 1 else (keys * 1, values * 1))
        return everything

    def fork(self) -> "PiecewiseCache":
        fork = PiecewiseCache()
        fork.shared = self.shared + self.own
        return fork


class ChunkCarry(Carry):
    """A `Carry` with each attention layer's cache too. A call that is not the final one must be of whole chunks.

    Its owner advances `position`. `padding` is for a ragged batch, which is whole and so takes one, final, call.
    """

    def __init__(self, chunk: int, *, final: bool = False, padding: Padding | None = None) -> None:
        super().__init__(final=final)
        self.chunk = chunk
        self.padding = padding
        self.position = 0
        self.caches: dict[str, PiecewiseCache] = {}

    def fork(self) -> "ChunkCarry":
        """One that goes on from here, and leaves this one as it is."""
        fork = copy.copy(self)
        fork.held, fork._skipped = dict(self.held), dict(self._skipped)
        fork.caches = {name: cache.fork() for name, cache in self.caches.items()}
        return fork

    def arrays(self) -> list[mx.array]:
        pieces = (piece for cache in self.caches.values() for piece in cache.shared + cache.own)
        return [*self.held.values(), *(x for piece in pieces for x in piece)]


def layer_cache(carry: Carry | None, name: str) -> PiecewiseCache | None:
    if not isinstance(carry, ChunkCarry):
        return None
    cache = carry.caches.setdefault(name, PiecewiseCache())
    cache.final = carry.final
    return cache


def past_positions(carry: Carry | None) -> int:
    return carry.position if isinstance(carry, ChunkCarry) else 0


def padding_of(carry: Carry | None) -> Padding | None:
    if isinstance(carry, ChunkCarry):
        return carry.padding
    return carry if isinstance(carry, Padding) else None


def attention_mask(carry: Carry | None, positions: int, upsampled: int = 1) -> mx.array | None:
    """For that many new positions, in a layer that has `upsampled` of them for each that the carry counts."""
    real = key_mask(padding_of(carry), positions)
    if not isinstance(carry, ChunkCarry) or positions <= carry.chunk * upsampled:
        return real
    past = carry.position * upsampled
    chunks = mx.arange(past + positions) // (carry.chunk * upsampled)
    visible = chunks <= chunks[past:, None]
    return visible if real is None else visible & real


def _joined(pieces: list[KeysAndValues]) -> KeysAndValues:
    keys, values = (mx.concatenate(list(side), axis=2) for side in zip(*pieces, strict=True))
    return keys, values
