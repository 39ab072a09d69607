"""Transcendental functions from additions and products.

MLX's Linux build computes its own one element at a time, at the price of some eighty additions. The coefficients are
minimax fits whose error is under float32's rounding.
"""

import math
from collections.abc import Sequence

import mlx.core as mx

_FEWEST = 16384  # elements; under this, the extra operations cost more than they save
_ROUNDER = 1.5 * 2**23  # float32 has no fractions here, so adding it rounds to a whole number
_LARGEST_POWER = 60  # keeps later products clear of subnormal numbers, which are slow
_NORMAL_REACH = 5.5  # the normal distribution has 2e-8 beyond this

# Highest power first.
_SINE = (0.07721989013, -0.598045056, 2.550031358, -5.167706878, 3.14159258)  # sin(pi r) / r, in r², for |r| <= 1/2
_POWER = (0.001327649825, 0.009675551623, 0.05550713292, 0.2402211954, 0.693146967, 1.000000072)  # 2^r, likewise
# (Phi(x) - 1/2) / x, as a ratio of two polynomials in x².
_NORMAL_ABOVE = (2.274885313e-08, 6.352102697e-06, 0.0001688290918, 0.004677280343, 0.03385302063, 0.3989422346)
_NORMAL_BELOW = (1.197487956e-06, 7.364840393e-05, 0.001884464085, 0.02864607745, 0.251522857, 1.0)


def pay_off(x: mx.array) -> bool:
    return x.size >= _FEWEST and x.dtype == mx.float32


def scaled_sine_squared(half_turns: mx.array, gain: mx.array) -> mx.array:
    """`gain sin(pi half_turns)²`, for up to four million half turns."""
    rest = half_turns - (half_turns + _ROUNDER - _ROUNDER)
    return mx.square(_monic(rest * rest, _SINE) * rest) * (gain * _SINE[0] ** 2)


def exp(x: mx.array) -> mx.array:
    """Between 1e-18 and 1e18, where it levels off."""
    return decay(mx.minimum(x * math.log2(math.e), _LARGEST_POWER)) * _POWER[0]


def decay(power: mx.array) -> mx.array:
    """A constant multiple of `2 ** power`, which levels off below -60. It is for ratios, such as a softmax."""
    power = mx.maximum(power, -_LARGEST_POWER)
    # The sum's lowest bits are the whole part with float32's bias; moved up by 23, they are its power of two.
    rounded = power + (_ROUNDER + 127)
    whole = (rounded.view(mx.uint32) * 2**23).view(mx.float32)
    return _monic(power - (rounded - (_ROUNDER + 127)), _POWER) * whole


def sigmoid(x: mx.array) -> mx.array:
    one = 1 / _POWER[0]
    return one / (decay(mx.minimum(x * -math.log2(math.e), _LARGEST_POWER)) + one)


def gelu(x: mx.array) -> mx.array:
    floored = mx.maximum(x, -_NORMAL_REACH)
    within = mx.minimum(floored, _NORMAL_REACH)
    square = within * within
    ratio = _monic(square, _NORMAL_ABOVE) / _monic(square, _NORMAL_BELOW)
    return (ratio * within * (_NORMAL_ABOVE[0] / _NORMAL_BELOW[0]) + 0.5) * floored


def _monic(x: mx.array, coefficients: Sequence[float]) -> mx.array:
    """The polynomial over its first coefficient, which saves a product."""
    first, second, *others = coefficients
    y = x + second / first
    for coefficient in others:
        y = y * x + coefficient / first
    return y
