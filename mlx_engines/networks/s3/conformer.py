"""Conformer layers without their convolution module: the S3 flow's encoders, and CosyVoice 1's causal stacks."""

import math

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Elementwise, leaky_relu, relu, silu
from mlx_engines.nn.attention import Attention, causal_mask, split_heads
from mlx_engines.nn.cache import DecoderCache, LayerCache
from mlx_engines.nn.chunked import attention_mask, layer_cache, padding_of, past_positions
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.decoder import CausalStack
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.padding import Padding, zero_padded
from mlx_engines.nn.positions import timescales
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.transformer import MLP
from mlx_engines.nn.weights import Weights

_DISTANCES_AT_A_TIME = 128  # by which a causal stack extends the relative keys in its cache


class ConformerLayer(nn.Module):
    """Attention with Transformer-XL's relative positions, then an MLP."""

    def __init__(self, weights: Weights, activation: Elementwise = silu) -> None:
        super().__init__()
        self.content_bias = weights.array("content_bias")
        self.position_bias = weights.array("position_bias")
        self.position_proj = Linear(weights / "position")
        self.attention_norm = LayerNorm(weights / "attention_norm", 1e-12)
        self.attention = Attention(weights, len(self.content_bias))
        self.mlp_norm = LayerNorm(weights / "feed_norm", 1e-12)
        self.mlp = MLP(weights / "feed", activation)

    def project_distances(self, distances: mx.array) -> mx.array:
        """The relative keys: (1, heads, distances, head width)."""
        return split_heads(self.position_proj(distances), self.attention.heads)

    def __call__(
        self, x: mx.array, relative_keys: mx.array, mask: mx.array | None = None, cache: LayerCache | None = None
    ) -> mx.array:
        """`relative_keys` run from the number of keys less one down to minus that of queries, or for one query to 0."""
        queries, keys, values = self.attention.project(self.attention_norm(x))
        if cache is not None:
            keys, values = cache.update_and_fetch(keys, values)
        by_distance = (queries + self.position_bias.astype(x.dtype)[:, None]) @ relative_keys.swapaxes(2, 3)
        bias = _by_key(by_distance)[..., : keys.shape[2]] * self.attention.scale
        if mask is not None:
            bias = mx.where(mask, bias, -mx.inf)
        x = x + self.attention.attend(queries + self.content_bias.astype(x.dtype)[:, None], keys, values, bias)
        return x + self.mlp(self.mlp_norm(x))


def _by_key(by_distance: mx.array) -> mx.array:
    """Row i needs the columns from length - 1 - i on. Rows one shorter than they are stored shift by just that."""
    batch, heads, length, columns = by_distance.shape
    if length == 1:
        return by_distance
    shifted = by_distance.flatten(2)[..., length - 1 : length - 1 + length * (columns - 1)]
    return shifted.reshape(batch, heads, length, columns - 1)


def _embed_distances(start: int, stop: int, like: mx.array) -> mx.array:
    """The sinusoids of the distances from `start` - 1 down to `stop`, with the width and dtype of `like`."""
    half = like.shape[2] // 2
    angles = mx.arange(start - 1, stop - 1, -1)[:, None] * mx.array(timescales(half, half))
    return mx.stack([mx.sin(angles), mx.cos(angles)], axis=-1).reshape(1, start - stop, -1).astype(like.dtype)


class _Stack(nn.Module):
    def __init__(self, weights: Weights, activation: Elementwise = silu) -> None:
        super().__init__()
        self.name = weights.name
        self.linear = Linear(weights / "linear")
        self.norm = LayerNorm(weights / "norm")
        self.layers = [ConformerLayer(layer, activation) for layer in weights / "layers"]

    def embed(self, x: mx.array) -> mx.array:
        return self.norm(self.linear(x)) * math.sqrt(self.linear.output_dims)

    def __call__(self, x: mx.array, carry: Carry | None = None, upsampled: int = 1) -> mx.array:
        length = x.shape[1]
        distances = _embed_distances(past_positions(carry) * upsampled + length, -length, x)
        mask = attention_mask(carry, length, upsampled)
        for index, layer in enumerate(self.layers):
            x = layer(x, layer.project_distances(distances), mask, layer_cache(carry, f"{self.name}.{index}"))
        return x


class Conformer(nn.Module):
    """One stack, whose attention is global."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.stack = _Stack(weights / "stack")
        self.norm = LayerNorm(weights / "norm")

    def __call__(self, x: mx.array, padding: Padding | None = None) -> mx.array:
        return self.norm(self.stack(self.stack.embed(x), padding))


class CausalConformer(CausalStack):
    """Distances do not depend on a row's padding, so each is projected once, for all the rows and steps of a cache."""

    def __init__(self, weights: Weights, *, rectified: bool = False, stepwise: bool = True) -> None:
        """`rectified` is for WeNet's `TransformerEncoder`: ReLU in each MLP, and after its `linear_legacy` input."""
        super().__init__()
        self.stack = _Stack(weights / "stack", relu if rectified else silu)
        self.norm = LayerNorm(weights / "norm")
        self.rectified = rectified
        self.stepwise = stepwise

    def new_cache(self, block: int = 256) -> DecoderCache:
        return DecoderCache.empty(len(self.stack.layers), block)

    def __call__(self, x: mx.array, cache: DecoderCache | None = None) -> mx.array:
        cache = cache or DecoderCache([None] * len(self.stack.layers))
        x = relu(self.stack.embed(x)) if self.rectified else self.stack.embed(x)
        length = x.shape[1]
        keys = int(cache.length) + length
        self._extend_relative_keys(cache, keys, x)
        mask = cache.mask(length)
        if isinstance(mask, str):
            mask = causal_mask(length, keys)
        for layer, layer_keys, held in zip(self.stack.layers, cache.relative_keys, cache.layers, strict=True):
            relative_keys = layer_keys[:, :, -keys:]
            if length > 1:  # zeros stand for the negative distances, which are masked
                relative_keys = mx.pad(relative_keys, [(0, 0), (0, 0), (0, length), (0, 0)])
            x = layer(x, relative_keys, mask, held)
        cache.length = keys
        return self.norm(x)

    def _extend_relative_keys(self, cache: DecoderCache, needed: int, x: mx.array) -> None:
        known = cache.relative_keys[0].shape[2] if cache.relative_keys else 0
        if needed <= known:
            return
        spare = -needed % _DISTANCES_AT_A_TIME if self.stepwise else 0
        distances = _embed_distances(needed + spare, known, x)
        # With each head's keys together, which is how every step reads them.
        further = [mx.contiguous(layer.project_distances(distances)) for layer in self.stack.layers]
        if known:
            pairs = zip(further, cache.relative_keys, strict=True)
            further = [mx.concatenate([new, old], axis=2) for new, old in pairs]
        cache.relative_keys = further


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
