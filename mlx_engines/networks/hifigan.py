"""The HiFi-GAN generator: upsampling stages, each followed by the mean of parallel residual blocks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation, Elementwise, LeakyReLU, Residual, mean
from mlx_engines.nn.alias_free import REACH, AliasFree
from mlx_engines.nn.conv import Conv1d, ConvTranspose1d
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

MakeActivation = Callable[[Weights], Activation | AliasFree]
Dilations = Sequence[Sequence[int]]  # of a residual block: for each unit, each convolution's


@dataclass(frozen=True, kw_only=True)
class StageConfig:
    stride: int
    dilations: Sequence[Dilations]
    groups: int = 1


@dataclass(frozen=True, kw_only=True)
class HifiGanConfig:
    stages: Sequence[StageConfig]


def leaky(slope: float) -> MakeActivation:
    return lambda weights: LeakyReLU(slope)


def _activated(activation: Activation | AliasFree, x: mx.array, carry: Carry, bias: mx.array | None = None) -> mx.array:
    return activation(x, carry, bias) if isinstance(activation, AliasFree) else activation.after_bias(x, bias)


def _reach(activation: Activation | AliasFree) -> int:
    return REACH if isinstance(activation, AliasFree) else 0


class ActivatedConv(nn.Module):
    def __init__(self, weights: Weights, dilation: int, activation: MakeActivation, causal: bool) -> None:
        super().__init__()
        self.activation = activation(weights / "activation")
        self.conv = Conv1d(weights / "conv", dilation=dilation, causal=causal)
        self.history = self.conv.history + _reach(self.activation)
        self.lookahead = self.conv.lookahead + _reach(self.activation)

    def __call__(self, x: mx.array, bias: mx.array | None, carry: Carry) -> mx.array:
        """`bias` is what the layer before left out. This one leaves out its own."""
        return self.conv(_activated(self.activation, x, carry, bias), carry, biased=False)


class ResidualBlock(nn.Module):
    """A chain of units, each adding one or two activated convolutions to its input."""

    def __init__(self, weights: Weights, dilations: Dilations, activation: MakeActivation, causal: bool) -> None:
        super().__init__()
        self.name = weights.name
        self.units = [
            [ActivatedConv(step, dilation, activation, causal) for step, dilation in zip(unit, own, strict=True)]
            for unit, own in zip(weights, dilations, strict=True)
        ]
        self.residual = Residual()
        self.history = sum(step.history for unit in self.units for step in unit)
        self.lookahead = sum(step.lookahead for unit in self.units for step in unit)

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        for index, unit in enumerate(self.units):
            y, bias = x, None
            for step in unit:
                y, bias = step(y, bias, carry), step.conv.bias
            x = carry.trim(x, sum(step.history for step in unit), sum(step.lookahead for step in unit))
            x, y = carry.align(f"{self.name}.{index}", x, y)
            x = self.residual.add(x, y, bias)
        return x


class Stage(nn.Module):
    def __init__(
        self,
        weights: Weights,
        config: StageConfig,
        activation: MakeActivation,
        causal: bool,
        activates_upsampling: bool = True,
    ) -> None:
        super().__init__()
        self.name = weights.name
        own = activation(weights / "activation") if activates_upsampling else None
        assert not isinstance(own, AliasFree)
        self.activation: Elementwise = (lambda x: x) if own is None else own
        self.upsample = ConvTranspose1d(weights / "up", config.stride, groups=config.groups, causal=causal)
        self.blocks = [
            ResidualBlock(block, dilations, activation, causal)
            for block, dilations in zip(weights / "blocks", config.dilations, strict=True)
        ]
        self.mean = Activation(mean)
        self.history = max(block.history for block in self.blocks)
        self.lookahead = max(block.lookahead for block in self.blocks)

    def __call__(self, x: mx.array, carry: Carry, condition: mx.array | None = None) -> mx.array:
        x = self.upsample(self.activation(x), carry)
        return self.fuse(x if condition is None else x + condition, carry)

    def fuse(self, x: mx.array, carry: Carry) -> mx.array:
        """Multi-receptive-field fusion: the mean of the residual blocks."""
        if len(self.blocks) == 1:  # DAC's has few convolutions to gain by overlap, and saved voices hold their tails
            return self.blocks[0](x, carry)
        return carry.overlap(self.name, self._mean_of_blocks, x, self.history, self.lookahead)

    def _mean_of_blocks(self, x: mx.array, carry: Carry) -> mx.array:
        branches = [
            block(carry.trim(x, self.history - block.history, self.lookahead - block.lookahead), carry)
            for block in self.blocks
        ]
        return self.mean(*carry.align(self.name, *branches))


class HifiGan(nn.Module):
    """Latents (batch, frames, channels) to a waveform (batch, samples), before any final tanh or clipping."""

    def __init__(
        self,
        weights: Weights,
        config: HifiGanConfig,
        activation: MakeActivation,
        last_activation: MakeActivation,
        *,
        causal: bool = False,
        activates_upsampling: bool = True,
    ) -> None:
        super().__init__()
        self.conv_pre = Conv1d(weights / "pre", causal=causal)
        self.stages = [
            Stage(stage, own, activation, causal, activates_upsampling)
            for stage, own in zip(weights / "stages", config.stages, strict=True)
        ]
        self.activation = last_activation(weights / "activation")
        self.conv_post = Conv1d(weights / "post", causal=causal)
        self.input_dims = self.conv_pre.weight.shape[2]
        self.hop = math.prod(stage.stride for stage in config.stages)

    @property
    def lookahead(self) -> int:
        """How many frames the output lags the input, rounded up."""
        lag = self.conv_pre.lookahead
        for stage in self.stages:
            lag = lag * stage.upsample.stride + stage.upsample.trim + stage.lookahead
        return math.ceil((lag + _reach(self.activation) + self.conv_post.lookahead) / self.hop)

    def __call__(
        self, latents: mx.array, carry: Carry, condition: mx.array | None = None, *stage_conditions: mx.array
    ) -> mx.array:
        """`condition` is added after the first convolution, and any others after each upsampling."""
        x = self.conv_pre(latents, carry)
        if condition is not None:
            x = x + condition
        for index, stage in enumerate(self.stages):
            x = stage(x, carry, stage_conditions[index] if stage_conditions else None)
        return self.conv_post(_activated(self.activation, x, carry), carry).squeeze(-1)
