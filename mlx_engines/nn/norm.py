"""Normalisation over the channels of each position."""

import mlx.core as mx
from mlx import nn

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


def unit_length(x: mx.array) -> mx.array:
    """torch's `normalize`. The squares are summed in float32, where the epsilon is not zero."""
    squares = mx.square(x.astype(mx.float32)).sum(axis=-1, keepdims=True)
    return (x / mx.sqrt(mx.maximum(squares, 1e-24))).astype(x.dtype)
