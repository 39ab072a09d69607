"""An instance norm's work in blocks of time. On Linux, a temporary as long as the signal costs more than its sums."""

import math
from collections.abc import Callable

import mlx.core as mx

from mlx_engines.nn import activations
from mlx_engines.nn.cpu import polynomials

_AT_ONCE = 2**19  # values


def _each_block(function: Callable[[mx.array], mx.array], x: mx.array) -> mx.array:
    step = math.ceil(x.shape[1] / math.ceil(x.size / _AT_ONCE))
    if step == x.shape[1]:
        return function(x)
    results = []
    for start in range(0, x.shape[1], step):
        results.append(function(x[:, start : start + step]))
        mx.eval(results[-1])  # so that the next block has this one's buffers
    return mx.concatenate(results, axis=1)


def moments(x: mx.array) -> tuple[mx.array, mx.array]:
    mean = _each_block(lambda block: block.sum(axis=1, keepdims=True), x).sum(axis=1, keepdims=True) / x.shape[1]
    squares = _each_block(lambda block: mx.square(block - mean).sum(axis=1, keepdims=True), x)
    return mean, squares.sum(axis=1, keepdims=True) / x.shape[1]


def normed_snake(
    x: mx.array, mean: mx.array, variance: mx.array, gain: mx.array, shift: mx.array, alpha: mx.array
) -> mx.array:
    scale, offset = activations.scale_and_offset(mean, variance, gain, shift)
    half_turns, height = alpha / math.pi, activations.snake_gain(alpha)

    def snake(block: mx.array) -> mx.array:
        normed = block * scale + offset
        return normed + polynomials.scaled_sine_squared(normed * half_turns, height)

    return _each_block(snake, x)
