"""The stochastic duration predictor: noise through spline couplings, backwards, gives each token's log length."""

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation, gelu
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.linear import Linear, optional_linear
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.padding import Padding
from mlx_engines.nn.weights import Weights

_BOUND = 5.0  # a spline is the identity beyond this
_FLOOR = 1e-3  # the least share of a bin, and the least slope


class _SeparableConv(nn.Module):
    def __init__(self, weights: Weights, depth: int) -> None:
        super().__init__()
        self.depthwise = Conv1d(weights / "depthwise", dilation=weights.shape("depthwise.weight")[1] ** depth)
        self.depthwise_norm = LayerNorm(weights / "depthwise_norm")
        self.pointwise = Linear(weights / "pointwise")
        self.pointwise_norm = LayerNorm(weights / "pointwise_norm")
        self.activation = Activation(gelu)

    def __call__(self, x: mx.array, padding: Padding | None) -> mx.array:
        y = self.activation(self.depthwise_norm(self.depthwise(x, padding)))
        return x + self.activation(self.pointwise_norm(self.pointwise(y)))


class DDSConv(nn.Module):
    """Dilated, depthwise-separable convolutions."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.layers = [_SeparableConv(layer, depth) for depth, layer in enumerate(weights)]

    def __call__(self, x: mx.array, padding: Padding | None) -> mx.array:
        for layer in self.layers:
            x = layer(x, padding)
        return x


class Spline(nn.Module):
    """The inverse of a monotonic rational-quadratic spline (Durkan et al., Neural Spline Flows, 2019)."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.pre = Linear(weights / "pre")
        self.convs = DDSConv(weights / "stack")
        self.post = Linear(weights / "post")

    def __call__(self, y: mx.array, other: mx.array, text: mx.array, padding: Padding | None) -> mx.array:
        shape = self.post(self.convs(self.pre(other) + text, padding)).astype(mx.float32)
        bins = (shape.shape[2] + 1) // 3
        xs, ys = (_knots(shape[..., start : start + bins] * text.shape[2] ** -0.5) for start in (0, bins))
        slopes = mx.pad(_FLOOR + mx.logaddexp(shape[..., 2 * bins :], 0), [(0, 0), (0, 0), (1, 1)], constant_values=1)

        inside = mx.clip(y, -_BOUND, _BOUND)
        index = mx.stop_gradient((inside >= ys[..., 1:-1]).sum(axis=-1, keepdims=True))
        x0, x1, y0, y1, slope0, slope1 = (
            mx.take_along_axis(values, index + side, axis=-1) for values in (xs, ys, slopes) for side in (0, 1)
        )
        rise, height = inside - y0, y1 - y0
        chord = height / (x1 - x0)
        bend = rise * (slope0 + slope1 - 2 * chord)
        a, b, c = bend + height * (chord - slope0), height * slope0 - bend, chord * rise
        fraction = 2 * c / (b + mx.sqrt(mx.maximum(b * b + 4 * a * c, 0)))
        return mx.where(inside == y, x0 + fraction * (x1 - x0), y).astype(y.dtype)


def _knots(logits: mx.array) -> mx.array:
    shares = _FLOOR + (1 - _FLOOR * logits.shape[2]) * mx.softmax(logits, axis=-1)
    inner = 2 * _BOUND * mx.cumsum(shares[..., :-1], axis=-1) - _BOUND
    edge = mx.full((*inner.shape[:2], 1), _BOUND)
    return mx.concatenate([-edge, inner, edge], axis=-1)


class DurationPredictor(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.pre = Linear(weights / "pre")
        self.speaker_proj = optional_linear(weights, "speaker")
        self.convs = DDSConv(weights / "stack")
        self.post = Linear(weights / "post")
        self.splines = [Spline(spline) for spline in weights / "splines"]
        self.shift = weights.array("shift")
        self.scale = weights.array("scale")

    def __call__(
        self, hidden: mx.array, noise: mx.array, speaker: mx.array | None, padding: Padding | None = None
    ) -> mx.array:
        """`noise` is (batch, tokens, 2). Returns log frame counts, (batch, tokens)."""
        text = self.pre(hidden)
        if self.speaker_proj is not None and speaker is not None:
            text = text + self.speaker_proj(speaker)
        text = self.post(self.convs(text, padding))
        first, second = mx.split(noise.astype(hidden.dtype), 2, axis=-1)
        for spline in self.splines:
            first, second = second, spline(first, second, text, padding)
        return ((second - self.shift) * self.scale).squeeze(-1).astype(hidden.dtype)
