"""The HiFi-GAN generator: upsampling stages, each followed by the mean of parallel residual blocks."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import mlx.core as mx

from mlx_engines.nn.activations import Activation, Snake, in_form, leaky_relu
from mlx_engines.nn.conv import Conv1d, ConvTranspose1d
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

MakeActivation = Callable[[Weights], Activation]


def leaky(slope: float) -> MakeActivation:
    return lambda weights: in_form(partial(leaky_relu, slope=slope), weights.form)


def snake(weights: Weights) -> Activation:
    return in_form(Snake(weights.array("alpha"), weights.optional("beta")), weights.form)


class ResidualBlock:
    """A chain of units, each adding one or two activated convolutions to its input."""

    def __init__(
        self, weights: Weights, dilations: Sequence[Sequence[int]], activation: MakeActivation, causal: bool
    ) -> None:
        self.name = weights.name
        self.units = [
            [
                (activation(step / "activation"), Conv1d(step / "conv", dilation=dilation, causal=causal))
                for step, dilation in zip(unit, unit_dilations, strict=True)
            ]
            for unit, unit_dilations in zip(weights, dilations, strict=True)
        ]
        self.lookahead = sum(conv.lookahead for unit in self.units for _, conv in unit)

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        for index, unit in enumerate(self.units):
            y = x
            for activate, conv in unit:
                y = conv(activate(y), carry)
            x = mx.add(*carry.align(f"{self.name}.{index}", x, y))
        return x


class Stage:
    def __init__(self, weights: Weights, config: Mapping[str, Any], activation: MakeActivation, causal: bool) -> None:
        self.name = weights.name
        self.activate = activation(weights / "activation")
        self.up = ConvTranspose1d(weights / "up", config["stride"], groups=config.get("groups", 1), causal=causal)
        self.blocks = [
            ResidualBlock(block, dilations, activation, causal)
            for block, dilations in zip(weights / "blocks", config["dilations"], strict=True)
        ]

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        return self.refine(self.up(self.activate(x), carry), carry)

    def refine(self, x: mx.array, carry: Carry) -> mx.array:
        first, *others = carry.align(self.name, *(block(x, carry) for block in self.blocks))
        return sum(others, first) / len(self.blocks)


class HifiGan:
    """Latents (batch, frames, channels) to a waveform (batch, samples), before any final squashing."""

    def __init__(
        self,
        weights: Weights,
        config: Mapping[str, Any],
        activation: MakeActivation,
        last_activation: MakeActivation,
        *,
        causal: bool = False,
    ) -> None:
        self.pre = Conv1d(weights / "pre", causal=causal)
        self.stages = [
            Stage(stage, stage_config, activation, causal)
            for stage, stage_config in zip(weights / "stages", config["stages"], strict=True)
        ]
        self.activate = last_activation(weights / "activation")
        self.post = Conv1d(weights / "post", causal=causal)
        self.hop = math.prod(stage.up.stride for stage in self.stages)

    @property
    def lookahead(self) -> int:
        """How many frames the output lags the input, rounded up."""
        lag = self.pre.lookahead
        for stage in self.stages:
            lag = lag * stage.up.stride + stage.up.trim + max(block.lookahead for block in stage.blocks)
        return math.ceil((lag + self.post.lookahead) / self.hop)

    def __call__(self, latents: mx.array, carry: Carry, condition: mx.array | None = None) -> mx.array:
        x = self.pre(latents, carry)
        if condition is not None:
            x = x + condition
        for stage in self.stages:
            x = stage(x, carry)
        return self.post(self.activate(x), carry).squeeze(-1)
