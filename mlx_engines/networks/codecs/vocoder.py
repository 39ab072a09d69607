"""The causal way from a codec's latents to a waveform: ConvNeXt upsampling, then DAC's decoder."""

import math
from collections.abc import Mapping
from typing import Any

import mlx.core as mx

from mlx_engines.networks.hifigan import HifiGan, snake
from mlx_engines.nn.conv import Conv1d, ConvTranspose1d
from mlx_engines.nn.layers import LayerNorm
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.transformer import FeedForward
from mlx_engines.nn.weights import Weights


class ConvNeXt:
    """One causal block."""

    def __init__(self, weights: Weights) -> None:
        self.conv = Conv1d(weights / "conv", causal=True)
        self.norm = LayerNorm(weights / "norm", 1e-6)
        self.feed = FeedForward(weights)
        self.scale = weights.array("scale")

    def __call__(self, x: mx.array, carry: Carry | None = None) -> mx.array:
        return x + self.scale * self.feed(self.norm(self.conv(x, carry)))


class CausalVocoder:
    """Latents (batch, frames, channels) to (batch, frames * hop), before any final squashing. It never lags."""

    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.upsamplers = [
            (ConvTranspose1d(stage / "up", stride, causal=True), ConvNeXt(stage / "block"))
            for stage, stride in zip(weights / "upsamplers", config["upsamplers"], strict=True)
        ]
        # DAC's decoder is a HiFi-GAN with one residual block in each stage.
        self.generator = HifiGan(weights / "generator", config, snake, snake, causal=True)
        self.hop: int = math.prod(config["upsamplers"]) * self.generator.hop

    @property
    def history(self) -> int:
        """How many earlier frames a sample can depend on."""
        reach = 0
        for up, block in self.upsamplers:
            reach = (reach + up.history) * up.stride + block.conv.history
        reach += self.generator.pre.history
        for stage in self.generator.stages:
            inside = sum(conv.history for unit in stage.blocks[0].units for _, conv in unit)
            reach = (reach + stage.up.history) * stage.up.stride + inside
        return math.ceil((reach + self.generator.post.history) / self.hop)

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        for up, block in self.upsamplers:
            x = block(up(x, carry), carry)
        return self.generator(x, carry)
