"""The pre-norm layer that Magpie's encoder, decoder and local transformer are all made of."""

import mlx.core as mx

from mlx_engines.nn.activations import gelu_tanh, in_form
from mlx_engines.nn.attention import Cache, attend_heads
from mlx_engines.nn.layers import LayerNorm, Linear, join_heads, split_heads
from mlx_engines.nn.transformer import SelfAttention
from mlx_engines.nn.weights import Weights

Mask = mx.array | str | None


class CausalLinear:
    """A causal convolution as one product with each position's window, so that its matrix can stay packed."""

    def __init__(self, weights: Weights) -> None:
        self.inputs = weights.shape()[1]
        self.linear = Linear(weights)

    def __call__(self, x: mx.array) -> mx.array:
        length, taps = x.shape[1], self.inputs // x.shape[2]
        if taps > 1:
            x = mx.concatenate([mx.zeros((x.shape[0], taps - 1, x.shape[2]), x.dtype), x], axis=1)
            x = mx.concatenate([x[:, tap : tap + length] for tap in range(taps)], axis=-1)
        return self.linear(x)


class Layer:
    """Its two residual branches are separate, as the decoder puts cross-attention between them."""

    def __init__(self, weights: Weights, heads: int) -> None:
        self.attention_norm, self.feed_norm = LayerNorm(weights / "attention_norm"), LayerNorm(weights / "feed_norm")
        self.attention = SelfAttention(weights, heads)
        self.up, self.down = CausalLinear(weights / "up"), CausalLinear(weights / "down")
        self.activate = in_form(gelu_tanh, weights.form)

    def attend(self, x: mx.array, mask: Mask, cache: Cache | None) -> mx.array:
        return x + self.attention(self.attention_norm(x), mask, cache)

    def feed(self, x: mx.array) -> mx.array:
        return x + self.down(self.activate(self.up(self.feed_norm(x))))


class CrossAttention:
    def __init__(self, weights: Weights, heads: int) -> None:
        self.heads = heads
        self.query_norm, self.memory_norm = LayerNorm(weights / "query_norm"), LayerNorm(weights / "memory_norm")
        self.query, self.key_value, self.out = (Linear(weights / name) for name in ("query", "key_value", "out"))

    def remember(self, text: mx.array) -> tuple[mx.array, mx.array]:
        key, value = mx.split(self.key_value(self.memory_norm(text)), 2, axis=-1)
        return split_heads(key, self.heads), split_heads(value, self.heads)

    def __call__(
        self, x: mx.array, key: mx.array, value: mx.array, bias: mx.array | None, watched: bool = False
    ) -> tuple[mx.array, mx.array | None]:
        """`bias` is added to the scores. A watched layer gives its probabilities, which the fused kernel hides."""
        query = split_heads(self.query(self.query_norm(x)), self.heads)
        if not watched:
            return x + self.out(attend_heads(query, key, value, bias)), None
        scores = (query * query.shape[-1] ** -0.5) @ key.swapaxes(-1, -2)
        probabilities = mx.softmax(scores if bias is None else scores + bias, axis=-1)
        return x + self.out(join_heads(probabilities @ value)), probabilities
