"""Attention in blocks that stay in the processor's cache, with a polynomial for the softmax's exponential."""

import math
from itertools import product

import mlx.core as mx

from mlx_engines.nn.attention import Mask, causal_mask, fused_attention
from mlx_engines.nn.cpu import polynomials

_BLOCK = 400_000  # scores at a time
_FEWEST_QUERIES = 32
_LOG2_E = math.log2(math.e)  # makes the scores powers of two


def blockwise_attention(queries: mx.array, keys: mx.array, values: mx.array, scale: float, mask: Mask) -> mx.array:
    (batch, heads, length, _), span = queries.shape, keys.shape[2]
    if length < _FEWEST_QUERIES or queries.shape[:2] != keys.shape[:2] or queries.dtype != mx.float32:
        return fused_attention(queries, keys, values, scale, mask)
    queries = queries * (scale * _LOG2_E)
    keys, values = keys * 1, values * 1  # compact copies, which each product would otherwise make for itself
    if isinstance(mask, str):
        mask = causal_mask(length, span)
    if mask is not None:
        bias = mx.where(mask, 0, -1e30) if mask.dtype == mx.bool_ else mask * _LOG2_E
        mask = mx.broadcast_to(bias, (batch, heads, length, span))
    together = max(1, _BLOCK // (length * span))
    rows = math.ceil(length / math.ceil(length * span / _BLOCK))
    ones = mx.ones((span, 1))  # BLAS sums faster than `mx.sum`
    blocks = []
    for item, head, row in product(range(batch), range(0, heads, together), range(0, length, rows)):
        own = item, slice(head, head + together), slice(row, row + rows)
        scores = queries[own] @ keys[own[:2]].swapaxes(1, 2)
        if mask is not None:
            scores = scores + mask[own]
        weights = polynomials.decay(scores - scores.max(axis=-1, keepdims=True))
        blocks.append((weights @ values[own[:2]] / (weights @ ones)).flatten(0, 1))
    return mx.concatenate(blocks).reshape(batch, heads, length, -1)
