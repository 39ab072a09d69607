"""The 44.1 kHz codec, both ways. Every layer is causal, so both ways run in blocks with a `Carry`."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import mlx.core as mx

from mlx_engines.models.fish.rotation import RoundedRotation
from mlx_engines.networks.codecs.quantizer import ResidualQuantizer
from mlx_engines.networks.codecs.vocoder import CausalVocoder, ConvNeXt
from mlx_engines.networks.codecs.window_transformer import WindowTransformer
from mlx_engines.networks.hifigan import ResidualBlock, snake
from mlx_engines.nn.activations import tanh
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.streaming import Carry, chunk_spans
from mlx_engines.nn.weights import Weights

_POSITIONS = 4096  # the longest segment in frames, and more than the longest clip takes at four to a frame
_BLOCK = 64  # frames encoded at once


def _transformer(weights: Weights, config: Mapping[str, Any]) -> WindowTransformer:
    return WindowTransformer(weights, config, RoundedRotation(config, _POSITIONS))


class Codec:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.quantizer = ResidualQuantizer(weights / "quantizer", cosine=True)
        self.transformer = _transformer(weights / "transformer", config["transformer"])
        self.vocoder = CausalVocoder(weights / "vocoder", config["vocoder"])
        self._last_codes = mx.array([len(book.vectors) - 1 for book in self.quantizer.books], mx.int32)

    def latents(self, codes: mx.array, carry: Carry) -> mx.array:
        # The fast model can choose among more codes than a residual codebook has.
        return self.transformer(self.quantizer.decode(mx.minimum(codes, self._last_codes)), carry)

    def decode(self, codes: mx.array, carry: Carry) -> mx.array:
        """(1, frames, codebooks) to (1, samples)."""
        return tanh(self.vocoder(self.latents(codes, carry), carry))


class Encoder:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.pre = Conv1d(weights / "pre", causal=True)
        self.stages = [
            (
                ResidualBlock(stage / "block", config["dilations"], snake, causal=True),
                snake(stage / "activation"),
                _Downsample(stage / "down", stride),
            )
            for stage, stride in zip(weights / "stages", config["strides"], strict=True)
        ]
        self.inner = _transformer(weights / "inner", config["inner"])
        self.activation = snake(weights / "activation")
        self.post = Conv1d(weights / "post", causal=True)
        self.downsamplers = [
            (_Downsample(stage / "down", factor), ConvNeXt(stage / "block"))
            for stage, factor in zip(weights / "downsamplers", config["factors"], strict=True)
        ]
        self.outer = _transformer(weights / "outer", config["outer"])
        self.hop: int = math.prod([*config["strides"], *config["factors"]])

    def __call__(self, samples: mx.array) -> mx.array:
        """(samples,) to the latents (1, frames, width) that the codec quantises. Silence fills the last frame."""
        x = mx.pad(samples, (0, -len(samples) % self.hop))[None, :, None]
        carry, blocks = Carry(), []
        for span, carry.final in chunk_spans(x.shape[1], itertools.repeat(_BLOCK * self.hop)):
            blocks.append(self.step(x[:, span], carry))
            mx.eval(blocks[-1], carry.held)
        return mx.concatenate(blocks, axis=1)

    def step(self, x: mx.array, carry: Carry) -> mx.array:
        x = self.pre(x, carry)
        for units, activation, down in self.stages:
            x = down(activation(units(x, carry)), carry)
        x = self.post(self.activation(self.inner(x, carry)), carry)
        for down, block in self.downsamplers:
            x = block(down(x, carry), carry)
        return self.outer(x, carry)


class _Downsample:
    """A causal strided convolution, for blocks that are a whole number of strides."""

    def __init__(self, weights: Weights, stride: int) -> None:
        self.name = weights.name
        self.history = weights.shape()[1] - stride
        self.conv = StridedConv1d(weights, stride, (0, 0))

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        return self.conv(carry.window(self.name, x, self.history, 0))
