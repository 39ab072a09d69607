"""Layers that a style steers, by setting each channel's gain and shift after a normalisation.

A style is (batch, 1, width). An instance norm needs a whole signal, so none of these streams.
"""

import math
from collections.abc import Sequence

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation, Residual, normed_leaky_relu, normed_snake
from mlx_engines.nn.conv import ConvTranspose1d, WholeSignalConv1d
from mlx_engines.nn.linear import Linear, add_bias, optional_linear
from mlx_engines.nn.norm import Moments
from mlx_engines.nn.padding import Padding
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

SLOPE = 0.2


class StyledActivation(nn.Module):
    """Adaptive instance normalisation, then Snake if it has an alpha, and else a leaky ReLU."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.style_proj = Linear(weights / "style")
        self.alpha = weights.in_float32().optional("alpha")
        self.moments = Moments()
        self.activation = Activation(normed_leaky_relu if self.alpha is None else normed_snake)

    def __call__(self, x: mx.array, style: mx.array, padding: Padding | None = None) -> mx.array:
        gain, shift = mx.split(self.style_proj(style), 2, axis=-1)
        shape = mx.array(SLOPE) if self.alpha is None else self.alpha
        return self.activation(x, *self.moments.over_time(x, padding), gain, shift, shape)


class _Unit(nn.Module):
    """Two styled convolutions. It leaves out their biases: the second norm would remove the first."""

    def __init__(self, weights: Weights, dilation: int = 1) -> None:
        super().__init__()
        self.activations = [StyledActivation(own) for own in weights / "activations"]
        self.convs = [WholeSignalConv1d(weights / "convs.0", dilation=dilation), WholeSignalConv1d(weights / "convs.1")]
        self.upsample = None
        if "up" in weights:
            self.upsample = ConvTranspose1d(weights / "up", 2, groups=weights.shape("up.weight")[0])

    def __call__(self, x: mx.array, style: mx.array, padding: Padding | None) -> mx.array:
        x = self.activations[0](x, style, padding)
        if self.upsample is not None:
            x = self.upsample(x, padding or Carry(final=True))
        x = self.activations[1](self.convs[0](x, padding, biased=False), style, padding)
        return self.convs[1](x, padding, biased=False)


def _balanced_sum(x: mx.array, branch: mx.array, bias: mx.array) -> mx.array:
    return (x + add_bias(branch, bias)) * math.sqrt(0.5)


class StyledBlock(nn.Module):
    """A residual block that may change the width, and double the length."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.unit = _Unit(weights)
        self.shortcut = optional_linear(weights, "shortcut")
        self.join = Activation(_balanced_sum)

    def __call__(self, x: mx.array, style: mx.array, padding: Padding | None = None) -> mx.array:
        branch, bias = self.unit(x, style, padding), self.unit.convs[1].bias
        assert bias is not None
        if self.shortcut is not None:
            x = self.shortcut(x)
        return self.join(x if self.unit.upsample is None else mx.repeat(x, 2, axis=1), branch, bias)


class SnakeBlock(nn.Module):
    """HiFi-GAN's residual block, with a norm before each activation."""

    def __init__(self, weights: Weights, dilations: Sequence[int]) -> None:
        super().__init__()
        self.units = [_Unit(unit, dilation) for unit, dilation in zip(weights, dilations, strict=True)]
        self.residual = Residual()

    def __call__(self, x: mx.array, style: mx.array, padding: Padding | None = None) -> mx.array:
        for unit in self.units:
            x = self.residual.add(x, unit(x, style, padding), unit.convs[1].bias)
        return x
