"""Activations as plain operations: `mlx.nn`'s are always compiled, which on a CPU runs a C++ compiler at first use."""

import functools
import math
from collections.abc import Callable

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.linear import add_bias
from mlx_engines.nn.weights import Weights

Elementwise = Callable[[mx.array], mx.array]

INSTANCE_NORM_EPS = 1e-5


def relu(x: mx.array) -> mx.array:
    return mx.maximum(x, 0)


def leaky_relu(x: mx.array, slope: float) -> mx.array:
    return mx.maximum(x, x * slope)


def gelu(x: mx.array) -> mx.array:
    return x * (0.5 + 0.5 * mx.erf(x * math.sqrt(0.5)))


def tanh(x: mx.array, sigmoid: Elementwise = mx.sigmoid) -> mx.array:
    """By way of the sigmoid, which has a faster form on a CPU. The absolute error is 1e-7."""
    return 2 * sigmoid(2 * x) - 1


def gelu_tanh(x: mx.array, sigmoid: Elementwise = mx.sigmoid) -> mx.array:
    return x * sigmoid(x * (2 * math.sqrt(2 / math.pi)) * (1 + 0.044715 * x * x))


def silu(x: mx.array, sigmoid: Elementwise = mx.sigmoid) -> mx.array:
    return x * sigmoid(x)


def swiglu(gate: mx.array, up: mx.array, sigmoid: Elementwise = mx.sigmoid) -> mx.array:
    return silu(gate, sigmoid) * up


def gated_tanh(signal: mx.array, gate: mx.array, sigmoid: Elementwise = mx.sigmoid) -> mx.array:
    """WaveNet's gated activation unit."""
    return tanh(signal, sigmoid) * sigmoid(gate)


def elu(x: mx.array) -> mx.array:
    return mx.where(x > 0, x, mx.exp(mx.minimum(x, 0)) - 1)


def mish(x: mx.array, exp: Elementwise = mx.exp) -> mx.array:
    """`x tanh(softplus(x))`, with one exponential, which would overflow in float16."""
    grown = exp(mx.minimum(x.astype(mx.float32), 20))
    ratio = grown * (grown + 2)
    return (x * ratio / (ratio + 2)).astype(x.dtype)


def snake(x: mx.array, alpha: mx.array, beta: mx.array) -> mx.array:
    """`x + sin(alpha x)² / beta`, in float32: in half precision the epsilon is zero, and a zero beta gives NaN."""
    return (x + snake_gain(beta) * mx.square(mx.sin(alpha.astype(mx.float32) * x))).astype(x.dtype)


def scale_and_offset(mean: mx.array, variance: mx.array, gain: mx.array, shift: mx.array) -> tuple[mx.array, mx.array]:
    """An instance norm as one product and one sum. The moments are in float32, and so are these."""
    scale = gain * mx.rsqrt(variance + INSTANCE_NORM_EPS)
    return scale, shift - mean * scale


def normed_snake(
    x: mx.array, mean: mx.array, variance: mx.array, gain: mx.array, shift: mx.array, alpha: mx.array
) -> mx.array:
    scale, offset = scale_and_offset(mean, variance, gain, shift)
    return snake(x * scale + offset, alpha, alpha).astype(x.dtype)


def normed_leaky_relu(
    x: mx.array, mean: mx.array, variance: mx.array, gain: mx.array, shift: mx.array, slope: mx.array
) -> mx.array:
    scale, offset = scale_and_offset(mean, variance, gain, shift)
    normed = x * scale + offset
    return mx.maximum(normed, normed * slope).astype(x.dtype)


def snake_gain(beta: mx.array) -> mx.array:
    return 1 / (beta.astype(mx.float32) + 1e-9)


def total(first: mx.array, *others: mx.array) -> mx.array:
    return sum(others, first)


def mean(*terms: mx.array) -> mx.array:
    return total(*terms) / len(terms)


def residual(x: mx.array, branch: mx.array, bias: mx.array | None, scale: mx.array | None) -> mx.array:
    branch = add_bias(branch, bias)
    return x + (branch if scale is None else scale.astype(branch.dtype) * branch)


class Activation(nn.Module):
    """An elementwise function as a layer, so that a compute path can replace it with a faster form."""

    def __init__(self, function: Callable[..., mx.array]) -> None:
        super().__init__()
        self.function = function
        self.with_bias: Callable[..., mx.array] | None = None  # one kernel, where the compute path compiles

    def __call__(self, x: mx.array, *others: mx.array) -> mx.array:
        return self.function(x, *others, *self.own_operands())

    def after_bias(self, x: mx.array, bias: mx.array | None) -> mx.array:
        """For the output of a layer that was called with `biased=False`."""
        if bias is None or self.with_bias is None:
            return self(add_bias(x, bias))
        return self.with_bias(x, bias, *self.own_operands())

    def own_operands(self) -> tuple[mx.array, ...]:
        return ()


class Residual(Activation):
    """Adds a branch to `x`, after the bias that the branch's last layer left out and any layer scale."""

    def __init__(self) -> None:
        super().__init__(residual)

    def add(
        self, x: mx.array, branch: mx.array, bias: mx.array | None = None, scale: mx.array | None = None
    ) -> mx.array:
        return x + branch if bias is None and scale is None else self.function(x, branch, bias, scale)


class LeakyReLU(Activation):
    def __init__(self, slope: float) -> None:
        super().__init__(functools.partial(leaky_relu, slope=slope))


class Snake(Activation):
    """With an alpha for each channel. Beta is alpha, unless it is stored too."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(snake)
        self.alpha = weights.in_float32().array("alpha")
        self.beta = weights.in_float32().optional("beta")

    def own_operands(self) -> tuple[mx.array, ...]:
        return self.alpha, self.alpha if self.beta is None else self.beta
