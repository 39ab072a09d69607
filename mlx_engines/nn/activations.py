"""Activations as plain operations: `mlx.nn`'s are always compiled, which on a CPU runs a C++ compiler at first use."""

import math
from collections.abc import Callable
from functools import partial

import mlx.core as mx

from mlx_engines.nn.compiling import fused
from mlx_engines.nn.cpu import polynomials
from mlx_engines.nn.weights import Form

Activation = Callable[[mx.array], mx.array]


def leaky_relu(x: mx.array, slope: float) -> mx.array:
    return mx.maximum(x, x * slope)


def gelu(x: mx.array) -> mx.array:
    return x * (0.5 + 0.5 * mx.erf(x * math.sqrt(0.5)))


def tanh(x: mx.array, sigmoid: Activation = mx.sigmoid) -> mx.array:
    """By way of the sigmoid, which has a faster form on a CPU. The absolute error is 1e-7."""
    return 2 * sigmoid(2 * x) - 1


def gelu_tanh(x: mx.array, sigmoid: Activation = mx.sigmoid) -> mx.array:
    return x * sigmoid(x * (2 * math.sqrt(2 / math.pi)) * (1 + 0.044715 * x * x))


def silu(x: mx.array, sigmoid: Activation = mx.sigmoid) -> mx.array:
    return x * sigmoid(x)


def elu(x: mx.array) -> mx.array:
    return mx.where(x > 0, x, mx.exp(mx.minimum(x, 0)) - 1)


def mish(x: mx.array, exp: Activation = mx.exp) -> mx.array:
    """`x tanh(softplus(x))`, with one exponential."""
    grown = exp(mx.minimum(x, 20))
    ratio = grown * (grown + 2)
    return x * ratio / (ratio + 2)


class Snake:
    """`x + sin(alpha x)² / beta`, per channel; beta is alpha unless given."""

    def __init__(self, alpha: mx.array, beta: mx.array | None = None) -> None:
        # float32 whatever the input: in half precision the epsilon is zero, and a zero alpha gives NaN.
        self.alpha = alpha.astype(mx.float32)
        self.gain = 1 / ((alpha if beta is None else beta).astype(mx.float32) + 1e-9)
        mx.eval(self.alpha, self.gain)

    def __call__(self, x: mx.array) -> mx.array:
        return (x + self.gain * mx.square(mx.sin(self.alpha * x))).astype(x.dtype)

    def by_polynomial(self, x: mx.array) -> mx.array:
        return x + polynomials.scaled_sine_squared(x * (self.alpha / math.pi), self.gain)


_BY_POLYNOMIAL: dict[Activation, Activation] = {
    gelu: polynomials.gelu,
    mx.sigmoid: polynomials.sigmoid,
    mish: partial(mish, exp=polynomials.exp),
    **{each: partial(each, sigmoid=polynomials.sigmoid) for each in (tanh, gelu_tanh, silu)},
}


def in_form(activation: Activation, form: Form) -> Activation:
    """The same elementwise function, computed in the way that is fastest for the form."""
    if form.compiled:
        return fused(activation, form)
    rewritten = activation.by_polynomial if isinstance(activation, Snake) else _BY_POLYNOMIAL.get(activation)
    if rewritten is None or not form.linux_cpu:
        return activation
    return lambda x: rewritten(x) if polynomials.pay_off(x) else activation(x)
