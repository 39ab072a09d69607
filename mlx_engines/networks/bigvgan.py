"""BigVGAN: a HiFi-GAN whose activations are anti-aliased Snakes, and whose upsampling has none. It streams."""

from dataclasses import dataclass

import mlx.core as mx
from mlx import nn

from mlx_engines.networks.hifigan import HifiGan, HifiGanConfig
from mlx_engines.nn.activations import Snake
from mlx_engines.nn.alias_free import AliasFree
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights


@dataclass(frozen=True, kw_only=True)
class BigVganConfig(HifiGanConfig):
    ends_in_tanh: bool  # or else it clips


class BigVgan(nn.Module):
    """(batch, frames, channels) of log mels or latents to (batch, frames * hop)."""

    def __init__(self, weights: Weights, config: BigVganConfig) -> None:
        super().__init__()
        self.generator = HifiGan(weights, config, _snake, _snake, activates_upsampling=False)
        # What a speaker vector adds after the first convolution, and then after each upsampling.
        self.speaker_projs = [Linear(projection) for projection in weights / "speaker"]
        self.ends_in_tanh = config.ends_in_tanh
        self.input_dims = self.generator.input_dims
        self.hop = self.generator.hop
        self.lookahead = self.generator.lookahead

    def __call__(self, x: mx.array, carry: Carry, speaker: mx.array | None = None) -> mx.array:
        """`speaker` is (batch, 1, width), for a model that has such projections."""
        conditions = [] if speaker is None else [projection(speaker) for projection in self.speaker_projs]
        audio = self.generator(x, carry, *conditions)
        return mx.tanh(audio) if self.ends_in_tanh else mx.clip(audio, -1, 1)


def _snake(weights: Weights) -> AliasFree:
    return AliasFree(weights.name, Snake(weights))
