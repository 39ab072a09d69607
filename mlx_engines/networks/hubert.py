"""HuBERT base, whose encoder is wav2vec 2.0's. `converters.hubert` writes the tensors and the config."""

from collections.abc import Mapping
from typing import Any

import mlx.core as mx

from mlx_engines.nn.activations import gelu, in_form
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.layers import LayerNorm, Linear
from mlx_engines.nn.post_norm import PostNormBlock
from mlx_engines.nn.weights import Weights

RATE = 16_000
_RUN = 128


class Hubert:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        strides = zip(weights / "convs", config["strides"], strict=True)
        self.first, *self.convs = (StridedConv1d(conv, stride, (0, 0)) for conv, stride in strides)
        self.scale, self.shift = weights.array("time_norm.weight"), weights.array("time_norm.bias")
        self.feature_norm = LayerNorm(weights / "feature_norm", config["eps"])
        self.projection = Linear(weights / "projection")
        self.position = Conv1d(weights / "position")
        self.norm = LayerNorm(weights / "norm", config["eps"])
        self.blocks = [PostNormBlock(block, config["heads"], config["eps"]) for block in weights / "blocks"]
        self.form = weights.form

    def __call__(self, samples: mx.array) -> mx.array:
        """(batch, samples) to (batch, frames, width), at 50 frames a second."""
        activate = in_form(gelu, self.form)
        x = self.first(samples[..., None])
        x = x - _mean_over_time(x)
        x = activate(x * (self.scale * mx.rsqrt(_mean_over_time(mx.square(x)) + 1e-5)) + self.shift)
        for conv in self.convs:
            x = activate(conv(x))
        x = self.projection(self.feature_norm(x))
        x = self.norm(x + activate(self.position(x)))
        for block in self.blocks:
            x = block(x)
        return x


def _mean_over_time(x: mx.array) -> mx.array:
    """Summed in runs: one float32 sum over a clip's tens of thousands of positions loses digits."""
    runs = mx.unflatten(mx.pad(x, [(0, 0), (0, -x.shape[1] % _RUN), (0, 0)]), 1, (-1, _RUN))
    return runs.sum(axis=2).sum(axis=1, keepdims=True) / x.shape[1]
