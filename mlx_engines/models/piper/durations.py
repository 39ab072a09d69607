"""The stochastic duration predictor: noise through spline couplings, backwards, gives each token's log length."""

import mlx.core as mx

from mlx_engines.nn.activations import gelu
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.layers import LayerNorm, Linear
from mlx_engines.nn.weights import Weights

_BOUND = 5.0  # a spline is the identity beyond this
_FLOOR = 1e-3  # the least share of a bin, and the least slope


class SeparableStack:
    def __init__(self, weights: Weights) -> None:
        self.layers = [
            (
                Conv1d(layer / "depthwise", dilation=(layer / "depthwise").shape()[1] ** depth),
                LayerNorm(layer / "depthwise_norm"),
                Linear(layer / "pointwise"),
                LayerNorm(layer / "pointwise_norm"),
            )
            for depth, layer in enumerate(weights)
        ]

    def __call__(self, x: mx.array) -> mx.array:
        for depthwise, depthwise_norm, pointwise, pointwise_norm in self.layers:
            x = x + gelu(pointwise_norm(pointwise(gelu(depthwise_norm(depthwise(x))))))
        return x


class Spline:
    """The inverse of a monotonic rational-quadratic spline (Durkan et al., Neural Spline Flows, 2019)."""

    def __init__(self, weights: Weights) -> None:
        self.pre, self.post = Linear(weights / "pre"), Linear(weights / "post")
        self.stack = SeparableStack(weights / "stack")

    def __call__(self, y: mx.array, other: mx.array, text: mx.array) -> mx.array:
        shape = self.post(self.stack(self.pre(other) + text))
        bins = (shape.shape[2] + 1) // 3
        xs, ys = (_knots(shape[..., start : start + bins] * text.shape[2] ** -0.5) for start in (0, bins))
        slopes = mx.pad(_FLOOR + mx.logaddexp(shape[..., 2 * bins :], 0), [(0, 0), (0, 0), (1, 1)], constant_values=1)

        inside = mx.clip(y, -_BOUND, _BOUND)
        index = (inside >= ys[..., 1:-1]).sum(axis=-1, keepdims=True)
        x0, x1, y0, y1, slope0, slope1 = (
            mx.take_along_axis(values, index + side, axis=-1) for values in (xs, ys, slopes) for side in (0, 1)
        )
        rise, height = inside - y0, y1 - y0
        chord = height / (x1 - x0)
        bend = rise * (slope0 + slope1 - 2 * chord)
        a, b, c = bend + height * (chord - slope0), height * slope0 - bend, chord * rise
        fraction = 2 * c / (b + mx.sqrt(mx.maximum(b * b + 4 * a * c, 0)))
        return mx.where(inside == y, x0 + fraction * (x1 - x0), y)


def _knots(logits: mx.array) -> mx.array:
    shares = _FLOOR + (1 - _FLOOR * logits.shape[2]) * mx.softmax(logits, axis=-1)
    inner = 2 * _BOUND * mx.cumsum(shares[..., :-1], axis=-1) - _BOUND
    edge = mx.full((*inner.shape[:2], 1), _BOUND)
    return mx.concatenate([-edge, inner, edge], axis=-1)


class DurationPredictor:
    def __init__(self, weights: Weights) -> None:
        self.pre, self.post = Linear(weights / "pre"), Linear(weights / "post")
        self.speaker = Linear(weights / "speaker") if "speaker" in weights else None
        self.stack = SeparableStack(weights / "stack")
        self.splines = [Spline(spline) for spline in weights / "splines"]
        self.shift, self.scale = weights.array("shift"), weights.array("scale")

    def __call__(self, hidden: mx.array, noise: mx.array, speaker: mx.array | None) -> mx.array:
        """`noise` is (batch, tokens, 2). Returns log frame counts, (batch, tokens)."""
        text = self.pre(hidden)
        if self.speaker and speaker is not None:
            text = text + self.speaker(speaker)
        text = self.post(self.stack(text))
        first, second = noise[..., :1], noise[..., 1:]
        for spline in self.splines:
            first, second = second, spline(first, second, text)
        return ((second - self.shift) * self.scale).squeeze(-1)
