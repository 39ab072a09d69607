"""Choosing tokens on the device, from an explicit key. Filters work on the last axis, and engines chain them."""

import mlx.core as mx


def keep_top_k(logits: mx.array, k: int) -> mx.array:
    """Ties with the k-th logit stay in."""
    if not 0 < k < logits.shape[-1]:
        return logits
    return mx.where(logits < mx.topk(logits, k, axis=-1).min(axis=-1, keepdims=True), -mx.inf, logits)


def keep_top_p(logits: mx.array, p: float) -> mx.array:
    """The fewest likeliest tokens whose probabilities reach `p`."""
    if p >= 1:
        return logits
    descending = -mx.sort(-logits, axis=-1)
    before = mx.cumsum(mx.softmax(descending, axis=-1), axis=-1, inclusive=False)
    floor = mx.where((before < p) | (before == 0), descending, mx.inf).min(axis=-1, keepdims=True)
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
    return mx.where(mx.exp(logits - logits.max(axis=-1, keepdims=True)) < p, -mx.inf, logits)


def penalize(logits: mx.array, seen: mx.array, penalty: float) -> mx.array:
    """`seen` is true for the tokens that have occurred."""
    if penalty == 1:
        return logits
    return mx.where(seen, mx.where(logits < 0, logits * penalty, logits / penalty), logits)


def choose(logits: mx.array, temperature: float, key: mx.array) -> mx.array:
    """int32 ids. A temperature of zero is greedy."""
    if temperature == 0:
        return mx.argmax(logits, axis=-1).astype(mx.int32)
    shifted = logits - logits.max(axis=-1, keepdims=True)  # so that a tiny temperature cannot overflow
    return mx.random.categorical(shifted / max(temperature, 1e-6), key=key).astype(mx.int32)
