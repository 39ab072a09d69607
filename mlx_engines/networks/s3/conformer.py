"""The S3 flow's encoder: conformer layers without their convolution module, at the token rate and then at twice it."""

import math

import mlx.core as mx

from mlx_engines.nn.activations import leaky_relu, silu
from mlx_engines.nn.attention import attend_heads
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.layers import LayerNorm, Linear, split_heads
from mlx_engines.nn.timescales import timescales
from mlx_engines.nn.transformer import FeedForward
from mlx_engines.nn.weights import Weights


class _Layer:
    """Attention with Transformer-XL's relative positions, then a feed-forward layer."""

    def __init__(self, weights: Weights) -> None:
        self.attention_norm, self.feed_norm = (LayerNorm(weights / n, 1e-12) for n in ("attention_norm", "feed_norm"))
        self.qkv, self.position, self.out = (Linear(weights / name) for name in ("qkv", "position", "out"))
        self.content_bias, self.position_bias = weights.array("content_bias"), weights.array("position_bias")
        self.feed = FeedForward(weights / "feed", silu)
        self.form = weights.form

    def __call__(self, x: mx.array, distances: mx.array) -> mx.array:
        (heads, head_width), (batch, length, _) = self.content_bias.shape, x.shape
        query, key, value = (split_heads(part, heads) for part in mx.split(self.qkv(self.attention_norm(x)), 3, -1))
        by_distance = (query + self.position_bias[:, None]) @ split_heads(self.position(distances), heads).swapaxes(
            2, 3
        )
        # Row i needs the columns from length - 1 - i on. Rows one shorter than they are stored slide by just that.
        slid = by_distance.flatten(2)[..., length - 1 : length - 1 + length * (2 * length - 1)]
        bias = slid.reshape(batch, heads, length, 2 * length - 1)[..., :length] * head_width**-0.5
        x = x + self.out(attend_heads(query + self.content_bias[:, None], key, value, bias, self.form))
        return x + self.feed(self.feed_norm(x))


class _Stack:
    def __init__(self, weights: Weights) -> None:
        self.linear, self.norm = Linear(weights / "linear"), LayerNorm(weights / "norm")
        self.layers = [_Layer(layer) for layer in weights / "layers"]

    def embed(self, x: mx.array) -> mx.array:
        return self.norm(self.linear(x)) * math.sqrt(x.shape[2])

    def __call__(self, x: mx.array) -> mx.array:
        length, half = x.shape[1], x.shape[2] // 2
        angles = mx.arange(length - 1, -length - 1, -1)[:, None] * mx.array(timescales(half, half))
        distances = mx.stack([mx.sin(angles), mx.cos(angles)], axis=-1).reshape(1, 2 * length, -1)
        for layer in self.layers:
            x = layer(x, distances)
        return x


class UpsamplingConformer:
    def __init__(self, weights: Weights) -> None:
        self.coarse, self.fine = _Stack(weights / "coarse"), _Stack(weights / "fine")
        self.ahead, self.behind, self.up = (Conv1d(weights / name, causal=True) for name in ("ahead", "behind", "up"))
        self.norm = LayerNorm(weights / "norm")

    def __call__(self, x: mx.array) -> mx.array:
        """(batch, tokens, width) to (batch, 2 × tokens, width)."""
        x, reach = self.coarse.embed(x), self.ahead.history
        ahead = self.ahead(mx.pad(x, [(0, 0), (0, reach), (0, 0)]))[:, reach:]
        x = self.coarse(x + self.behind(leaky_relu(ahead, 0.01)))
        return self.norm(self.fine(self.fine.embed(self.up(mx.repeat(x, 2, axis=1)))))
