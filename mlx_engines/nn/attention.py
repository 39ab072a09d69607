"""Multi-head attention over (batch, time, width) arrays, and its key-value cache."""

import math
from itertools import product
from typing import Protocol

import mlx.core as mx

from mlx_engines.nn.cpu import polynomials
from mlx_engines.nn.layers import join_heads, split_heads
from mlx_engines.nn.lm_parts import lm_module
from mlx_engines.nn.weights import Form

_BLOCK = 400_000  # scores at a time, few enough to stay in a processor's cache
_FEWEST_QUERIES = 32


class Cache(Protocol):
    offset: int  # positions so far

    def update_and_fetch(self, keys: mx.array, values: mx.array) -> tuple[mx.array, mx.array]: ...


def new_cache() -> Cache:
    """One layer's cache, which grows in blocks and is written in place."""
    cache: Cache = lm_module("cache").KVCache()
    return cache


def attend(
    query: mx.array,
    key: mx.array,
    value: mx.array,
    heads: int,
    *,
    mask: mx.array | str | None = None,
    cache: Cache | None = None,
    form: Form | None = None,
) -> mx.array:
    """`mask` is "causal", or an array to add to the scores, or one that is true where attention may go."""
    query, key, value = (split_heads(x, heads) for x in (query, key, value))
    if cache is not None:
        key, value = cache.update_and_fetch(key, value)
    return attend_heads(query, key, value, mask, form)


def attend_heads(
    query: mx.array, key: mx.array, value: mx.array, mask: mx.array | str | None = None, form: Form | None = None
) -> mx.array:
    """The same for arrays already split into heads, such as a memory's keys, which are computed once."""
    scale = query.shape[-1] ** -0.5
    if form and form.linux_cpu and query.shape[2] >= _FEWEST_QUERIES and query.shape[:2] == key.shape[:2]:
        return join_heads(_in_blocks(query * (scale * math.log2(math.e)), key, value, mask))
    return join_heads(mx.fast.scaled_dot_product_attention(query, key, value, scale=scale, mask=mask))


def _in_blocks(query: mx.array, key: mx.array, value: mx.array, mask: mx.array | str | None) -> mx.array:
    """Attention whose scores are powers of two, with a polynomial in place of the softmax's exponential."""
    (batch, heads, queries, _), keys = query.shape, key.shape[2]
    key, value = key * 1, value * 1  # compact copies, which each product would otherwise make for itself
    if isinstance(mask, str):
        mask = mx.arange(keys) <= mx.arange(keys - queries, keys)[:, None]
    if mask is not None:
        bias = mx.where(mask, 0, -1e30) if mask.dtype == mx.bool_ else mask * math.log2(math.e)
        mask = mx.broadcast_to(bias, (batch, heads, queries, keys))
    together, rows = max(1, _BLOCK // (queries * keys)), math.ceil(queries / math.ceil(queries * keys / _BLOCK))
    ones, blocks = mx.ones((keys, 1)), []  # BLAS sums faster than `mx.sum`
    for item, head, row in product(range(batch), range(0, heads, together), range(0, queries, rows)):
        own = item, slice(head, head + together), slice(row, row + rows)
        scores = query[own] @ key[own[:2]].swapaxes(1, 2)
        if mask is not None:
            scores = scores + mask[own]
        shares = polynomials.decay(scores - scores.max(axis=-1, keepdims=True))
        blocks.append((shares @ value[own[:2]] / (shares @ ones)).flatten(0, 1))
    return mx.concatenate(blocks).reshape(batch, heads, queries, -1)
