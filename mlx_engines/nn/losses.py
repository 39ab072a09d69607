"""The losses that training recipes share. Each is a float32 scalar."""

import mlx.core as mx

_BLOCK = 256


def cross_entropy(logits: mx.array, targets: mx.array, mask: mx.array | None = None) -> mx.array:
    """The mean over the targets, or over those where `mask` is true. The others must still be valid ids."""
    logits = logits.astype(mx.float32)
    logits = logits - mx.stop_gradient(logits.max(axis=-1, keepdims=True))
    # Not `mx.logsumexp`: a CPU adds in order, and after a confident token loses 5e-4 of a large vocabulary's sum.
    weights = mx.pad(mx.exp(logits), [(0, 0)] * targets.ndim + [(0, -logits.shape[-1] % _BLOCK)])
    total = mx.unflatten(weights, -1, (-1, _BLOCK)).sum(axis=-1).sum(axis=-1)
    return masked_mean(mx.log(total) - mx.take_along_axis(logits, targets[..., None], axis=-1)[..., 0], mask)


def squared_error(predicted: mx.array, target: mx.array, mask: mx.array | None = None) -> mx.array:
    """The mean over the elements, or over those where `mask`, which is broadcast, is true."""
    return masked_mean(mx.square(predicted.astype(mx.float32) - target), mask)


def masked_mean(values: mx.array, mask: mx.array | None) -> mx.array:
    """Zero, where the mask leaves nothing."""
    if mask is None:
        return values.mean()
    chosen = mx.broadcast_to(mask, values.shape)
    return mx.where(chosen, values, 0).sum() / mx.maximum(chosen.sum(), 1)


def flow_path(noise: mx.array, data: mx.array, time: mx.array, sigma_min: float = 0) -> tuple[mx.array, mx.array]:
    """The point at `time` on the straight path from noise (0) to data (1), and the velocity to predict there."""
    return (1 - (1 - sigma_min) * time) * noise + time * data, data - (1 - sigma_min) * noise
