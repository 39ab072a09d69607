"""The VITS encoder layer: attention with learnt offsets in a window, then convolutions, each normalised after."""

import mlx.core as mx

from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.layers import LayerNorm, Linear, join_heads, split_heads
from mlx_engines.nn.weights import Weights


class RelativeAttention:
    def __init__(self, weights: Weights) -> None:
        self.query, self.key, self.value, self.out = (Linear(weights / n) for n in ("query", "key", "value", "out"))
        self.relative_keys = weights.array("relative_keys")
        self.relative_values = weights.array("relative_values")

    def __call__(self, x: mx.array) -> mx.array:
        offsets, head_width = self.relative_keys.shape
        query, key, value = (split_heads(f(x), x.shape[2] // head_width) for f in (self.query, self.key, self.value))
        query = query * head_width**-0.5
        position = mx.arange(x.shape[1])[:, None]
        offset_of_key = position.T - position + offsets // 2
        key_at_offset = position + mx.arange(offsets) - offsets // 2
        scores = query @ key.swapaxes(-1, -2) + _pick(query @ self.relative_keys.T, offset_of_key)
        attention = mx.softmax(scores, axis=-1)
        return self.out(join_heads(attention @ value + _pick(attention, key_at_offset) @ self.relative_values))


def _pick(x: mx.array, columns: mx.array) -> mx.array:
    """`x[..., row, columns[row, i]]`, and zero where that column does not exist."""
    inside = mx.clip(columns, 0, x.shape[-1] - 1)
    return mx.take_along_axis(x, inside[None, None], axis=-1) * (inside == columns)


class EncoderLayer:
    def __init__(self, weights: Weights) -> None:
        self.attention = RelativeAttention(weights / "attention")
        self.attention_norm = LayerNorm(weights / "attention_norm")
        self.up, self.down = Conv1d(weights / "up"), Conv1d(weights / "down")
        self.output_norm = LayerNorm(weights / "output_norm")

    def __call__(self, x: mx.array) -> mx.array:
        x = self.attention_norm(x + self.attention(x))
        return self.output_norm(x + self.down(mx.maximum(self.up(x), 0)))
