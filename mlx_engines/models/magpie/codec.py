"""NanoCodec's decoder: finite scalar codes to samples. It is causal, so it streams without looking ahead."""

from collections.abc import Mapping
from typing import Any

import mlx.core as mx

from mlx_engines.networks.hifigan import HifiGan, leaky, snake
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

_SLOPE = 0.01


class HalfSnake:
    """Snake on the first half of the channels, and a leaky ReLU on the rest."""

    def __init__(self, weights: Weights) -> None:
        (self.half,) = weights.shape("alpha")
        self.snake, self.leaky = snake(weights), leaky(_SLOPE)(weights)

    def __call__(self, x: mx.array) -> mx.array:
        return mx.concatenate([self.snake(x[..., : self.half]), self.leaky(x[..., self.half :])], axis=-1)


class NanoCodec:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.values = weights.array("values").reshape(-1, len(config["levels"]))
        self.generator = HifiGan(weights, config, HalfSnake, HalfSnake, causal=True)
        mx.eval(self.values)

    def __call__(self, codes: mx.array, carry: Carry) -> mx.array:
        """(batch, frames, codebooks) to (batch, samples)."""
        return mx.clip(self.generator(self.values[codes].flatten(-2), carry), -1, 1)
