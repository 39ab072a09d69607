"""NanoCodec's decoder: finite scalar codes to samples. It is causal, so it streams without looking ahead."""

import mlx.core as mx
from mlx import nn

from mlx_engines.models.magpie.config import CodecConfig
from mlx_engines.networks.hifigan import HifiGan
from mlx_engines.nn.activations import LeakyReLU, Snake
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

_SLOPE = 0.01


class HalfSnake(nn.Module):
    """Snake on the first half of the channels, and a leaky ReLU on the rest."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.snake = Snake(weights)
        self.leaky_relu = LeakyReLU(_SLOPE)

    def __call__(self, x: mx.array) -> mx.array:
        half = self.snake.alpha.size
        return mx.concatenate([self.snake(x[..., :half]), self.leaky_relu(x[..., half:])], axis=-1)


class NanoCodec(nn.Module):
    def __init__(self, weights: Weights, config: CodecConfig) -> None:
        super().__init__()
        self.code_values = weights.array("values").reshape(-1, len(config.levels))
        self.freeze(recurse=False)
        self.generator = HifiGan(weights, config, HalfSnake, HalfSnake, causal=True)

    def __call__(self, codes: mx.array, carry: Carry) -> mx.array:
        """(batch, frames, codebooks) to (batch, samples)."""
        return mx.clip(self.generator(self.code_values[codes].flatten(-2), carry), -1, 1)
