"""Heads of 32 channels in Metal's fused attention, which takes none narrower than 64."""

import mlx.core as mx
import numpy as np

from mlx_engines.nn.attention import Mask, fused_attention, join_heads, split_heads

HEAD_WIDTH = 32
_OWN_HALF = np.repeat(np.eye(2, dtype=bool), HEAD_WIDTH, axis=1)[:, None]  # for each head of a pair


def paired_attention(queries: mx.array, keys: mx.array, values: mx.array, scale: float, mask: Mask) -> mx.array:
    """Keys and values have each two neighbouring heads joined into one, so a cache is no larger.

    This is grouped-query attention, in which a query has zeros in its neighbour's half and keeps its own of the result.
    """
    heads, own_half = queries.shape[1], mx.array(_OWN_HALF)
    pairs = split_heads(join_heads(queries), heads // 2)
    widened = mx.where(own_half, pairs[:, :, None], 0).flatten(1, 2)
    attended = fused_attention(widened, keys, values, scale, mask)
    # Chosen with time before heads, which is the layout that the output projection reads.
    first, second = (attended[:, start::2].swapaxes(1, 2) for start in (0, 1))
    return split_heads(mx.where(own_half[:1], first, second).flatten(2), heads)
