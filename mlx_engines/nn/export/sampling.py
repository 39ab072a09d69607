"""Sampling inside an exported function, where the settings and the random number are inputs."""

import mlx.core as mx


def choose_by_cdf(logits: mx.array, temperature: mx.array, top_k: mx.array, uniform: mx.array) -> mx.array:
    """One id, (1,), from a vector of logits. A temperature of zero is greedy, and a `top_k` of zero keeps all.

    `mx.random.categorical` also inverts a lone row's cumulative distribution, so the same number picks the same id.
    """
    size = len(logits)
    kth = mx.sort(logits)[mx.where(top_k > 0, mx.maximum(size - top_k, 0), 0)]
    scaled = (logits - logits.max(keepdims=True)) / mx.maximum(temperature, 1e-6)
    weights = mx.where(logits < kth, 0.0, mx.exp(scaled))
    # Rounding may put the number past the last running sum, where an id of no weight must still not be taken.
    reached = (mx.cumsum(weights, inclusive=False) <= uniform * weights.sum(keepdims=True)) & (weights > 0)
    sampled = mx.where(reached, mx.arange(size), 0).max(keepdims=True)
    return mx.where(temperature > 0, sampled, mx.argmax(logits, keepdims=True).astype(mx.int32))
