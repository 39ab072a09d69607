"""The S3 flow's encoder: conformer layers without their convolution module, at the token rate and then at twice it."""

import math

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import leaky_relu, silu
from mlx_engines.nn.attention import Attention, split_heads
from mlx_engines.nn.cache import LayerCache
from mlx_engines.nn.chunked import attention_mask, layer_cache, padding_of, past_positions
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.padding import zero_padded
from mlx_engines.nn.positions import timescales
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.transformer import MLP
from mlx_engines.nn.weights import Weights


class ConformerLayer(nn.Module):
    """Attention with Transformer-XL's relative positions, then an MLP."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.content_bias = weights.array("content_bias")
        self.position_bias = weights.array("position_bias")
        self.position_proj = Linear(weights / "position")
        self.attention_norm = LayerNorm(weights / "attention_norm", 1e-12)
        self.attention = Attention(weights, len(self.content_bias))
        self.mlp_norm = LayerNorm(weights / "feed_norm", 1e-12)
        self.mlp = MLP(weights / "feed", silu)

    def __call__(
        self, x: mx.array, distances: mx.array, mask: mx.array | None = None, cache: LayerCache | None = None
    ) -> mx.array:
        """`distances` embeds each relative position, from the number of keys less one down to minus that of queries."""
        (batch, length, _), heads = x.shape, self.attention.heads
        queries, keys, values = self.attention.project(self.attention_norm(x))
        if cache is not None:
            keys, values = cache.update_and_fetch(keys, values)
        relative_keys = split_heads(self.position_proj(distances), heads)
        by_distance = (queries + self.position_bias.astype(x.dtype)[:, None]) @ relative_keys.swapaxes(2, 3)
        # Row i needs the columns from length - 1 - i on. Rows one shorter than they are stored shift by just that.
        row = distances.shape[1] - 1
        shifted = by_distance.flatten(2)[..., length - 1 : length - 1 + length * row]
        bias = shifted.reshape(batch, heads, length, row)[..., : keys.shape[2]] * self.attention.scale
        if mask is not None:
            bias = mx.where(mask, bias, -mx.inf)
        x = x + self.attention.attend(queries + self.content_bias.astype(x.dtype)[:, None], keys, values, bias)
        return x + self.mlp(self.mlp_norm(x))


class _Stack(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.name = weights.name
        self.linear = Linear(weights / "linear")
        self.norm = LayerNorm(weights / "norm")
        self.layers = [ConformerLayer(layer) for layer in weights / "layers"]

    def embed(self, x: mx.array) -> mx.array:
        return self.norm(self.linear(x)) * math.sqrt(x.shape[2])

    def __call__(self, x: mx.array, carry: Carry | None = None, upsampled: int = 1) -> mx.array:
        length, half = x.shape[1], x.shape[2] // 2
        keys = past_positions(carry) * upsampled + length
        angles = mx.arange(keys - 1, -length - 1, -1)[:, None] * mx.array(timescales(half, half))
        distances = mx.stack([mx.sin(angles), mx.cos(angles)], axis=-1).reshape(1, keys + length, -1).astype(x.dtype)
        mask = attention_mask(carry, length, upsampled)
        for index, layer in enumerate(self.layers):
            x = layer(x, distances, mask, layer_cache(carry, f"{self.name}.{index}"))
        return x


class PreLookahead(nn.Module):
    """Adds to each token what the next `reach` tokens say."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.lookahead_conv = Conv1d(weights / "ahead", causal=True)
        self.causal_conv = Conv1d(weights / "behind", causal=True)
        self.reach = self.lookahead_conv.history

    def __call__(self, x: mx.array, carry: Carry | None = None) -> mx.array:
        """Unless the call is a final one, the last `reach` tokens are only looked at, and must begin the next call."""
        x = zero_padded(x, padding_of(carry))
        if carry is None or carry.final:
            seen = mx.pad(x, [(0, 0), (0, self.reach), (0, 0)])
        else:
            seen, x = x, x[:, : -self.reach]
        return x + self.causal_conv(leaky_relu(self.lookahead_conv(seen)[:, self.reach :], 0.01), carry)


class UpsamplingConformer(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.pre_lookahead = PreLookahead(weights)
        self.coarse = _Stack(weights / "coarse")
        self.up_conv = Conv1d(weights / "up", causal=True)
        self.fine = _Stack(weights / "fine")
        self.norm = LayerNorm(weights / "norm")

    def __call__(self, x: mx.array, carry: Carry | None = None) -> mx.array:
        """(batch, tokens, width) to (batch, 2 × tokens, width). `carry` is a `Padding` or a `ChunkCarry`, in tokens."""
        x = self.coarse(self.pre_lookahead(self.coarse.embed(x), carry), carry)
        return self.norm(self.fine(self.fine.embed(self.up_conv(mx.repeat(x, 2, axis=1), carry)), carry, 2))
