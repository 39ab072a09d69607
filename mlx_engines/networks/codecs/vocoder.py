"""The causal way from a codec's latents to a waveform: ConvNeXt upsampling, then DAC's decoder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import mlx.core as mx
from mlx import nn

from mlx_engines.networks.hifigan import HifiGan, HifiGanConfig
from mlx_engines.nn.activations import Residual, Snake
from mlx_engines.nn.conv import Conv1d, ConvTranspose1d
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.transformer import MLP
from mlx_engines.nn.weights import Weights


@dataclass(frozen=True, kw_only=True)
class CausalVocoderConfig(HifiGanConfig):
    upsamplers: Sequence[int]  # their strides


class ConvNeXt(nn.Module):
    """One block, causal or centred."""

    def __init__(self, weights: Weights, *, causal: bool = True) -> None:
        super().__init__()
        self.conv = Conv1d(weights / "conv", causal=causal)
        self.norm = LayerNorm(weights / "norm", 1e-6)
        self.mlp = MLP(weights)
        self.gamma = weights.array("scale")
        self.residual = Residual()

    def __call__(self, x: mx.array, carry: Carry | None = None) -> mx.array:
        y = self.mlp(self.norm(self.conv(x, carry)), biased=False)
        if self.conv.lookahead and carry is not None:
            x, y = carry.align(self.conv.name, x, y)
        return self.residual.add(x, y, self.mlp.down_proj.bias, self.gamma)


class CausalVocoder(nn.Module):
    """Latents (batch, frames, channels) to (batch, frames * hop), before any final tanh or clipping. It never lags."""

    def __init__(self, weights: Weights, config: CausalVocoderConfig) -> None:
        super().__init__()
        stages = list(zip(weights / "upsamplers", config.upsamplers, strict=True))
        self.upsamplers = [ConvTranspose1d(stage / "up", stride, causal=True) for stage, stride in stages]
        self.blocks = [ConvNeXt(stage / "block") for stage, _ in stages]
        # DAC's decoder is a HiFi-GAN with one residual block in each stage.
        self.generator = HifiGan(weights / "generator", config, Snake, Snake, causal=True)
        self.hop = math.prod(config.upsamplers) * self.generator.hop

    @property
    def history(self) -> int:
        """How many earlier frames a sample can depend on."""
        reach = 0
        for upsample, block in zip(self.upsamplers, self.blocks, strict=True):
            reach = (reach + upsample.history) * upsample.stride + block.conv.history
        reach += self.generator.conv_pre.history
        for stage in self.generator.stages:
            reach = (reach + stage.upsample.history) * stage.upsample.stride + stage.blocks[0].history
        return math.ceil((reach + self.generator.conv_post.history) / self.hop)

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        for upsample, block in zip(self.upsamplers, self.blocks, strict=True):
            x = block(upsample(x, carry), carry)
        return self.generator(x, carry)
