"""Choosing tokens on the device, from an explicit key. Filters work on the last axis, and engines chain them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

import mlx.core as mx
import numpy as np

T = TypeVar("T")


class RowSampler(Protocol):
    """It is hashable, and equal ones sample alike, since a compiled loop is kept for it."""

    def draw(self, logits: mx.array, key: mx.array) -> mx.array:
        """With a key for each row; see `choose`."""

    def __hash__(self) -> int: ...


def runs(settings: Iterable[T]) -> Iterator[tuple[T, slice]]:
    """The spans of neighbouring rows whose settings are equal. One call can serve each."""
    start = 0
    for shared, rows in itertools.groupby(settings):
        stop = start + len(list(rows))
        yield shared, slice(start, stop)
        start = stop


def draw_rows(samplers: Sequence[RowSampler], logits: mx.array, keys: mx.array) -> mx.array:
    return mx.concatenate([sampler.draw(logits[rows], keys[rows]) for sampler, rows in runs(samplers)])


def split_keys(keys: mx.array, count: int) -> mx.array:
    """(rows, 2) to (rows, count, 2): `mx.random.split` of each, in one kernel."""
    if len(keys) == 1:
        return mx.random.split(keys.squeeze(0), count)[None]
    split: mx.array = mx.vmap(lambda key: mx.random.split(key, count))(keys)
    return split


def largest(logits: mx.array) -> mx.array:
    return logits.max(axis=-1, keepdims=True)


def keep_top_k(logits: mx.array, k: int) -> mx.array:
    """Ties with the k-th logit stay in."""
    if not 0 < k < logits.shape[-1]:
        return logits
    return mx.where(logits < mx.partition(logits, -k, axis=-1)[..., -k, None], -mx.inf, logits)


def keep_top_p(logits: mx.array, p: float, least: int = 1) -> mx.array:
    """The fewest likeliest tokens whose probabilities reach `p`, and no fewer than `least`."""
    if p >= 1:
        return logits
    descending = -mx.sort(-logits, axis=-1)
    before = mx.cumsum(mx.softmax(descending, axis=-1), axis=-1, inclusive=False)
    floor = mx.where((before < p) | (before == 0), descending, mx.inf).min(axis=-1, keepdims=True)
    if least > 1:
        floor = mx.minimum(floor, descending[..., least - 1 : least])
    return mx.where(logits < floor, -mx.inf, logits)


def keep_within_p(logits: mx.array, p: float) -> mx.array:
    """As many of the likeliest tokens as stay within `p` together, and at least one."""
    if p >= 1:
        return logits
    descending = -mx.sort(-logits, axis=-1)
    within = mx.cumsum(mx.softmax(descending, axis=-1), axis=-1) <= p
    floor = mx.where(within, descending, descending[..., :1]).min(axis=-1, keepdims=True)
    return mx.where(logits < floor, -mx.inf, logits)


def keep_min_p(logits: mx.array, p: float) -> mx.array:
    """Tokens at least `p` times as likely as the likeliest."""
    if p <= 0:
        return logits
    return mx.where(mx.exp(logits - largest(logits)) < p, -mx.inf, logits)


def penalize(logits: mx.array, seen: mx.array, penalty: float) -> mx.array:
    """`seen` is true for the tokens that have occurred."""
    if penalty == 1:
        return logits
    return mx.where(seen, mx.where(logits < 0, logits * penalty, logits / penalty), logits)


def choose(logits: mx.array, temperature: float, key: mx.array, peak: mx.array | None = None) -> mx.array:
    """int32 ids. A temperature of zero is greedy.

    `key` is one for all, or (rows, 2) for logits that hold one distribution in each row. `peak` is their largest, taken
    before filters that keep it: those then share a kernel with what follows.
    """
    if temperature == 0:
        return mx.argmax(logits, axis=-1).astype(mx.int32)
    shifted = logits - (largest(logits) if peak is None else peak)  # so that a tiny temperature cannot overflow
    return categorical(shifted if temperature == 1 else shifted / max(temperature, 1e-6), key).astype(mx.int32)


def categorical(logits: mx.array, key: mx.array) -> mx.array:
    """For logits whose largest is 0. A row with its own key gets what `mx.random.categorical` would give it alone.

    That inverts a lone row's cumulative distribution, but takes other noise for a batch, and cannot be mapped over one.
    """
    if key.ndim == 1:
        return mx.random.categorical(logits, key=key)
    weights = mx.exp(logits)
    level = _uniform(key, (1,) * (logits.ndim - 1)) * weights.sum(axis=-1, keepdims=True)
    ids = mx.where(weights > 0, token_ids(logits), 0)  # so that no rounding can choose a token that was ruled out
    return mx.where(mx.cumsum(weights, axis=-1, inclusive=False) <= level, ids, 0).max(axis=-1)


def gumbel(keys: mx.array, shape: tuple[int, ...]) -> mx.array:
    """(rows, *shape). The largest few of log probabilities plus this noise are a draw without replacement."""
    return -mx.log(-mx.log(mx.maximum(_uniform(keys, shape), 1e-30)))


def token_ids(logits: mx.array) -> mx.array:
    """Made on the host, where `mx.arange` would be a kernel in every step."""
    return mx.array(np.arange(logits.shape[-1], dtype=np.int32))


def _uniform(keys: mx.array, shape: tuple[int, ...]) -> mx.array:
    if len(keys) == 1:
        return mx.random.uniform(shape=(1, *shape), key=keys.squeeze(0))
    numbers: mx.array = mx.vmap(lambda key: mx.random.uniform(shape=shape, key=key))(keys)
    return numbers
