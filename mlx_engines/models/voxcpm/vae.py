"""The causal VAE between a waveform and frames of latents. It is DAC with depthwise convolutions, and streams."""

import math

import mlx.core as mx
from mlx import nn

from mlx_engines.models.voxcpm.config import VaeEncoderConfig
from mlx_engines.networks.hifigan import HifiGan, HifiGanConfig, ResidualBlock
from mlx_engines.nn.activations import Activation, Snake, tanh
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights


class _RateSnake(Snake):
    """In version 2, a stage's input is first scaled and shifted for the rate of the output."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.scale = weights.array("scale")
        self.shift = weights.array("shift")

    def __call__(self, x: mx.array, *others: mx.array) -> mx.array:
        return super().__call__(x * self.scale.astype(x.dtype) + self.shift.astype(x.dtype))


def _snake(weights: Weights) -> Snake:
    return _RateSnake(weights) if "scale" in weights else Snake(weights)


class VaeDecoder(nn.Module):
    def __init__(self, weights: Weights, config: HifiGanConfig) -> None:
        super().__init__()
        self.conv = Conv1d(weights / "conv", causal=True)
        self.generator = HifiGan(weights / "generator", config, _snake, Snake, causal=True)
        self.limiter = Activation(tanh)
        self.channels, self.hop = self.generator.input_dims, self.generator.hop

    def __call__(self, latents: mx.array, carry: Carry) -> mx.array:
        """(batch, frames, channels) to (batch, frames * hop)."""
        return self.limiter(self.generator(self.conv(latents, carry), carry))


class _Downsampler(nn.Module):
    def __init__(self, weights: Weights, stride: int, padding: int, dilations: list[list[int]]) -> None:
        super().__init__()
        self.name = weights.name
        self.block = ResidualBlock(weights / "block", dilations, Snake, causal=True)
        self.activation = Snake(weights / "activation")
        self.conv = StridedConv1d(weights / "down", stride)
        self.history = padding

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        return self.conv(carry.window(self.name, self.activation(self.block(x, carry)), self.history, 0))


class VaeEncoder(nn.Module):
    def __init__(self, weights: Weights, config: VaeEncoderConfig) -> None:
        super().__init__()
        self.conv = Conv1d(weights / "conv", causal=True)
        self.stages = [
            _Downsampler(stage, stride, padding, config.dilations)
            for stage, stride, padding in zip(weights / "stages", config.strides, config.paddings, strict=True)
        ]
        self.mean = Conv1d(weights / "mean", causal=True)
        self.hop = math.prod(config.strides)

    def __call__(self, samples: mx.array, carry: Carry) -> mx.array:
        """(batch, frames * hop) to the latents' means, (batch, frames, channels)."""
        x = self.conv(samples[..., None], carry)
        for stage in self.stages:
            x = stage(x, carry)
        return self.mean(x, carry)
