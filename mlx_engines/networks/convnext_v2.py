"""The ConvNeXt V2 block. Its response norm sees the whole sequence, so it cannot stream."""

import mlx.core as mx

from mlx_engines.nn.activations import gelu, in_form
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.layers import LayerNorm, Linear
from mlx_engines.nn.weights import Weights


class ConvNeXtV2Block:
    def __init__(self, weights: Weights) -> None:
        self.conv, self.norm = Conv1d(weights / "conv"), LayerNorm(weights / "norm", 1e-6)
        self.up, self.down = Linear(weights / "up"), Linear(weights / "down")
        self.gain, self.shift = weights.array("response.weight"), weights.array("response.bias")
        self.activate = in_form(gelu, weights.form)

    def __call__(self, x: mx.array) -> mx.array:
        y = self.activate(self.up(self.norm(self.conv(x))))
        response = mx.sqrt(mx.square(y).sum(axis=1, keepdims=True))
        response = response / (response.mean(axis=-1, keepdims=True) + 1e-6)
        return x + self.down(y * (1 + self.gain * response) + self.shift)
