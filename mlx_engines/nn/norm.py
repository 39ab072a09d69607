"""Normalisation over the channels of each position, or over groups of channels and all positions."""

from collections.abc import Callable

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation
from mlx_engines.nn.padding import Padding
from mlx_engines.nn.weights import Weights


class LayerNorm(nn.Module):
    def __init__(self, weights: Weights, eps: float = 1e-5) -> None:
        super().__init__()
        self.weight = weights.array()
        self.bias = weights.optional("bias")
        self.eps = eps

    def __call__(self, x: mx.array) -> mx.array:
        bias = None if self.bias is None else self.bias.astype(x.dtype)
        return mx.fast.layer_norm(x, self.weight.astype(x.dtype), bias, self.eps)


class RMSNorm(nn.Module):
    def __init__(self, weights: Weights, eps: float) -> None:
        super().__init__()
        self.weight = weights.array()
        self.eps = eps

    def __call__(self, x: mx.array) -> mx.array:
        return mx.fast.rms_norm(x, self.weight.astype(x.dtype), self.eps)


class GroupNorm(nn.Module):
    """It needs a whole signal. The statistics are taken in float32, since their sums would overflow in float16."""

    def __init__(self, weights: Weights, groups: int, eps: float = 1e-5) -> None:
        super().__init__()
        self.weight = weights.array()
        self.bias = weights.array("bias")
        self.groups = groups
        self.eps = eps

    def __call__(self, x: mx.array, padding: Padding | None = None) -> mx.array:
        batch, length, channels = x.shape
        real = mx.ones((1, 1, length)) if padding is None else padding.valid(length)[:, None]
        shares = real / real.sum(axis=-1, keepdims=True)

        def group_mean(y: mx.array) -> mx.array:
            means = (shares @ y).reshape(batch, 1, self.groups, -1).mean(axis=-1)
            return mx.repeat(means, channels // self.groups, axis=-1)

        wide = x.astype(mx.float32)
        centred = wide - group_mean(wide)
        gain = self.weight * mx.rsqrt(group_mean(mx.square(centred)) + self.eps)
        return (centred * gain + self.bias).astype(x.dtype)


def _squared_deviation(x: mx.array, mean: mx.array) -> mx.array:
    return mx.square(x - mean)


class Moments(nn.Module):
    """Each channel's mean and variance over a whole signal, in float32, as an instance norm takes them."""

    def __init__(self) -> None:
        super().__init__()
        self.squared_deviation = Activation(_squared_deviation)
        self.kernel: Callable[[mx.array], tuple[mx.array, mx.array]] | None = None  # `nn.cpu` has one

    def over_time(self, x: mx.array, padding: Padding | None = None) -> tuple[mx.array, mx.array]:
        """Both are (batch, 1, channels)."""
        x = x.astype(mx.float32)
        if padding is not None:
            real = padding.valid(x.shape[1])[:, None].astype(mx.float32)
            shares = real / real.sum(axis=-1, keepdims=True)
            mean = shares @ x
            return mean, shares @ self.squared_deviation(x, mean)
        if self.kernel is not None:
            return self.kernel(x)
        mean = x.mean(axis=1, keepdims=True)
        return mean, self.squared_deviation(x, mean).mean(axis=1, keepdims=True)


def unit_length(x: mx.array) -> mx.array:
    """torch's `normalize`. The squares are summed in float32, where the epsilon is not zero."""
    squares = mx.square(x.astype(mx.float32)).sum(axis=-1, keepdims=True)
    return (x / mx.sqrt(mx.maximum(squares, 1e-24))).astype(x.dtype)
