"""NanoCodec's decoder: finite scalar codes to samples. It is causal, so it streams without looking ahead."""

import mlx.core as mx
from mlx import nn

from mlx_engines.models.magpie.config import CodecConfig
from mlx_engines.networks.hifigan import HifiGan
from mlx_engines.nn.activations import Activation, LeakyReLU, Snake, leaky_relu, snake
from mlx_engines.nn.linear import add_bias
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

_SLOPE = 0.01


def _either(x: mx.array, alpha: mx.array, is_snake: mx.array) -> mx.array:
    return mx.where(is_snake, snake(x, alpha, alpha), leaky_relu(x, _SLOPE))


class HalfSnake(Activation):
    """Snake on the first half of the channels, and a leaky ReLU on the rest.

    Compiled, it is one kernel over both halves stacked. That takes an even number of channels.
    """

    def __init__(self, weights: Weights) -> None:
        super().__init__(_either)
        self.snake = Snake(weights)
        self.leaky_relu = LeakyReLU(_SLOPE)
        self._is_snake = mx.array([[True], [False]])

    def __call__(self, x: mx.array, *others: mx.array) -> mx.array:
        return self.after_bias(x, None)

    def after_bias(self, x: mx.array, bias: mx.array | None) -> mx.array:
        half = self.snake.alpha.size
        if self.with_bias is None or x.shape[-1] != 2 * half:
            x = add_bias(x, bias)
            return mx.concatenate([self.snake(x[..., :half]), self.leaky_relu(x[..., half:])], axis=-1)
        halves, operands = mx.unflatten(x, -1, (2, half)), (self.snake.alpha, self._is_snake)
        y = (
            self.function(halves, *operands)
            if bias is None
            else self.with_bias(halves, bias.reshape(2, half), *operands)
        )
        return y.flatten(-2)


class NanoCodec(nn.Module):
    def __init__(self, weights: Weights, config: CodecConfig) -> None:
        super().__init__()
        self.code_values = weights.array("values").reshape(-1, len(config.levels))
        self.freeze(recurse=False)
        self.generator = HifiGan(weights, config, HalfSnake, HalfSnake, causal=True)

    def __call__(self, codes: mx.array, carry: Carry) -> mx.array:
        """(batch, frames, codebooks) to (batch, samples)."""
        return mx.clip(self.generator(self.code_values[codes].flatten(-2), carry), -1, 1)
