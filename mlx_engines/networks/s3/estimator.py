"""The S3 flow's velocity estimator: a U-Net of one resolution, with causal convolutions and global attention."""

import mlx.core as mx

from mlx_engines.nn.activations import in_form, mish, silu
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.layers import LayerNorm, Linear
from mlx_engines.nn.timescales import timescales
from mlx_engines.nn.transformer import EncoderBlock, FeedForward, SelfAttention
from mlx_engines.nn.weights import Weights

_HEAD_WIDTH = 64


class _ConvUnit:
    def __init__(self, weights: Weights) -> None:
        self.conv, self.norm = Conv1d(weights / "conv", causal=True), LayerNorm(weights / "norm")
        self.activate = in_form(mish, weights.form)

    def __call__(self, x: mx.array) -> mx.array:
        return self.activate(self.norm(self.conv(x)))


class _Level:
    """A residual block that hears the time, then transformer blocks."""

    def __init__(self, weights: Weights) -> None:
        self.first, self.second = _ConvUnit(weights / "first"), _ConvUnit(weights / "second")
        self.time, self.shortcut = Linear(weights / "time"), Linear(weights / "shortcut")
        heads = (weights / "blocks.0.attention.out").shape()[1] // _HEAD_WIDTH
        self.blocks = [EncoderBlock(block, SelfAttention(block / "attention", heads)) for block in weights / "blocks"]

    def __call__(self, x: mx.array, time: mx.array) -> mx.array:
        x = self.second(self.first(x) + self.time(time)) + self.shortcut(x)
        for block in self.blocks:
            x = block(x)
        return x


class Estimator:
    def __init__(self, weights: Weights) -> None:
        half = (weights / "time.up").shape()[1] // 2
        self.frequencies = mx.array(timescales(half, half - 1))
        self.time = FeedForward(weights / "time", silu)
        # A mean flow predicts the average velocity over a step, so it hears the step's end too.
        self.mixer = Linear(weights / "mixer") if "mixer" in weights else None
        self.levels = [_Level(level) for level in weights / "levels"]
        self.down, self.up = Conv1d(weights / "down", causal=True), Conv1d(weights / "up", causal=True)
        self.last, self.out = _ConvUnit(weights / "last"), Linear(weights / "out")

    def __call__(self, x: mx.array, span: mx.array) -> mx.array:
        """`x` is the state with its conditions, (batch, frames, channels); `span` is the step's start and end."""
        angles = 1000 * span[:, None] * self.frequencies
        ends = self.time(mx.concatenate([mx.sin(angles), mx.cos(angles)], axis=-1))
        time = mish(self.mixer(ends.reshape(1, -1)) if self.mixer else ends[:1])
        first, *middle, last = self.levels
        skip = first(x, time)
        x = self.down(skip)
        for level in middle:
            x = level(x, time)
        return self.out(self.last(self.up(last(mx.concatenate([x, skip], axis=-1), time))))
