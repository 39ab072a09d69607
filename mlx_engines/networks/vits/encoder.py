"""The VITS encoder: attention with learnt relative positions in a window, then convolutions, each normalised after."""

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import relu
from mlx_engines.nn.attention import Attention, join_heads
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.padding import Padding, key_mask
from mlx_engines.nn.weights import Weights


class EncoderLayer(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.relative_keys = weights.array("attention.relative_keys")
        self.relative_values = weights.array("attention.relative_values")
        heads = weights.shape("attention.out.weight")[1] // self.relative_keys.shape[1]
        self.attention = Attention(weights / "attention", heads)
        self.attention_norm = LayerNorm(weights / "attention_norm")
        self.conv_up = Conv1d(weights / "up")
        self.conv_down = Conv1d(weights / "down")
        self.output_norm = LayerNorm(weights / "output_norm")

    def __call__(self, x: mx.array, padding: Padding | None = None) -> mx.array:
        x = self.attention_norm(x + self._attend(x, key_mask(padding, x.shape[1])))
        return self.output_norm(x + self.conv_down(relu(self.conv_up(x, padding)), padding))

    def _attend(self, x: mx.array, mask: mx.array | None) -> mx.array:
        """Shaw et al., 2018. The relative values need the attention weights, so this cannot use the fused kernel."""
        queries, keys, values = self.attention.project(x)
        queries = queries * self.attention.scale
        offsets, position = len(self.relative_keys), mx.arange(x.shape[1])[:, None]
        offset_of_key = position.T - position + offsets // 2
        key_at_offset = position + mx.arange(offsets) - offsets // 2
        scores = queries @ keys.swapaxes(-1, -2) + _pick(queries @ self.relative_keys.astype(x.dtype).T, offset_of_key)
        weights = mx.softmax(scores if mask is None else mx.where(mask, scores, -mx.inf), axis=-1)
        attended = weights @ values + _pick(weights, key_at_offset) @ self.relative_values.astype(x.dtype)
        return self.attention.o_proj(join_heads(attended))


def _pick(x: mx.array, columns: mx.array) -> mx.array:
    """`x[..., row, columns[row, i]]`, and zero where that column does not exist."""
    inside = mx.clip(columns, 0, x.shape[-1] - 1)
    return mx.take_along_axis(x, inside[None, None], axis=-1) * (inside == columns)


class Encoder(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.layers = [EncoderLayer(layer) for layer in weights]

    def __call__(self, x: mx.array, padding: Padding | None = None) -> mx.array:
        for layer in self.layers:
            x = layer(x, padding)
        return x
