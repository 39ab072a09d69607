"""F5-TTS's diffusion transformer: a state and its context to a velocity. `converters.dit` writes the tensors.

Whatever does not depend on the state is computed apart, once: `context` for a sequence, `modulations` for all steps.
"""

from collections.abc import Sequence

import mlx.core as mx
import numpy as np

from mlx_engines.nn.activations import gelu_tanh, in_form, mish, silu
from mlx_engines.nn.attention import attend
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.layers import Linear
from mlx_engines.nn.timescales import timescales
from mlx_engines.nn.transformer import FeedForward
from mlx_engines.nn.weights import Weights


class TimeEmbedding:
    def __init__(self, weights: Weights) -> None:
        half = weights.shape("up.weight")[1] // 2
        self.rates = timescales(half, half - 1)
        self.feed = FeedForward(weights, silu)

    def __call__(self, times: np.ndarray) -> mx.array:
        """(count,) between 0 and 1 to (count, width)."""
        angles = 1000 * times.astype(np.float32)[:, None] * self.rates
        return self.feed(mx.array(np.hstack([np.sin(angles), np.cos(angles)])))


class _Block:
    def __init__(self, weights: Weights, periods: mx.array) -> None:
        self.heads = weights.shape("out.weight")[1] // (2 * periods.size)
        self.periods, self.form = periods, weights.form
        self.modulation = Linear(weights / "modulation")
        self.qkv, self.out = Linear(weights / "qkv"), Linear(weights / "out")
        self.feed = FeedForward(weights / "feed", gelu_tanh)

    def __call__(self, x: mx.array, modulation: mx.array) -> mx.array:
        shift, scale, gate, feed_shift, feed_scale, feed_gate = mx.split(modulation, 6)
        query, key, value = mx.split(self.qkv(_modulated(x, scale, shift)), 3, axis=-1)
        x = x + gate * self.out(attend(self._rotated(query), self._rotated(key), value, self.heads, form=self.form))
        return x + feed_gate * self.feed(_modulated(x, feed_scale, feed_shift))

    def _rotated(self, x: mx.array) -> mx.array:
        """Before the heads are split, so that only the first has positions: the models were trained that way."""
        width = 2 * self.periods.size
        return mx.fast.rope(x, width, traditional=True, base=None, scale=1, offset=0, freqs=self.periods)


class DiT:
    def __init__(self, weights: Weights) -> None:
        self.time = TimeEmbedding(weights / "time")
        self.state, self.context = Linear(weights / "state"), Linear(weights / "context")
        self.positions = [Conv1d(conv) for conv in weights / "positions"]
        self.activate = in_form(mish, weights.form)
        periods = 1 / weights.array("rotary_rates")
        mx.eval(periods)
        self.blocks = [_Block(block, periods) for block in weights / "blocks"]
        self.modulation, self.out = Linear(weights / "modulation"), Linear(weights / "out")

    def modulations(self, times: mx.array) -> list[mx.array]:
        """From (steps, width) embeddings: for each block and then the output, a row for each step."""
        activated = silu(times)
        return [*(block.modulation(activated) for block in self.blocks), self.modulation(activated)]

    def __call__(self, x: mx.array, context: mx.array, modulations: Sequence[mx.array], step: int) -> mx.array:
        """`context` is projected already. It may have a row for each branch of guidance, which share the one `x`."""
        x = position = self.state(x) + context
        for conv in self.positions:
            position = self.activate(conv(position))
        x = x + position
        for block, modulation in zip(self.blocks, modulations, strict=False):
            x = block(x, modulation[step])
        return self.out(_modulated(x, *mx.split(modulations[-1][step], 2)))


def _modulated(x: mx.array, scale: mx.array, shift: mx.array) -> mx.array:
    return mx.fast.layer_norm(x, 1 + scale, shift, 1e-6)
