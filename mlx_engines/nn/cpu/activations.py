"""The activations again, with polynomials in place of their transcendental functions."""

import math
from collections.abc import Callable
from functools import partial

import mlx.core as mx

from mlx_engines.nn import activations
from mlx_engines.nn.cpu import long_signals, polynomials

Function = Callable[..., mx.array]


def _snake(x: mx.array, alpha: mx.array, beta: mx.array) -> mx.array:
    return x + polynomials.scaled_sine_squared(x * (alpha / math.pi), activations.snake_gain(beta))


_WITH_SIGMOID = (activations.tanh, activations.gelu_tanh, activations.silu, activations.swiglu, activations.gated_tanh)
_REWRITTEN: dict[Function, Function] = {
    activations.gelu: polynomials.gelu,
    activations.snake: _snake,
    activations.normed_snake: long_signals.normed_snake,
    activations.mish: partial(activations.mish, exp=polynomials.exp),
    **{function: partial(function, sigmoid=polynomials.sigmoid) for function in _WITH_SIGMOID},
}


def by_polynomial(function: Function) -> Function:
    """The same function, in that form wherever an array is large enough to gain by it."""
    if function not in _REWRITTEN:
        return function
    rewritten = _REWRITTEN[function]
    return lambda x, *others: (rewritten if polynomials.pay_off(x) else function)(x, *others)
