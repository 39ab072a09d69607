"""The encoder that sums up a clip for the GPT: a Conformer, then a perceiver that keeps a fixed number of vectors."""

import math

import mlx.core as mx
from mlx import nn

from mlx_engines.networks.conformer_convolution import ConvolutionModule
from mlx_engines.nn.activations import Activation, gelu, relu, silu
from mlx_engines.nn.attention import Attention, split_heads
from mlx_engines.nn.linear import Linear, add_bias, optional_linear
from mlx_engines.nn.norm import LayerNorm, RMSNorm
from mlx_engines.nn.transformer import MLP
from mlx_engines.nn.weights import Weights

_PERCEIVER_HEAD_WIDTH = 64


class Subsampling(nn.Module):
    """Halves the frame rate, by a convolution over time and features alike."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.weight = weights.array("conv.weight")
        self.bias = weights.array("conv.bias")
        self.activation = Activation(relu)
        self.proj = Linear(weights / "proj")

    def __call__(self, x: mx.array) -> mx.array:
        planes = add_bias(mx.conv2d(x[..., None], self.weight.astype(x.dtype), stride=2), self.bias)
        return self.proj(self.activation(planes).flatten(2))


class ConformerLayer(nn.Module):
    """WeNet's, whose position term depends on the key's place and not on its distance from the query."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.content_bias = weights.array("content_bias")
        self.position_bias = weights.array("position_bias")
        self.position_proj = Linear(weights / "position")
        self.attention_norm = LayerNorm(weights / "attention_norm")
        self.attention = Attention(weights, len(self.content_bias))
        self.convolution = ConvolutionModule(weights / "convolution")
        self.mlp_norm = LayerNorm(weights / "mlp_norm")
        self.mlp = MLP(weights / "feed", silu)
        self.norm = LayerNorm(weights / "norm")

    def __call__(self, x: mx.array, positions: mx.array) -> mx.array:
        x = x + self._attend(self.attention_norm(x), positions)
        x = x + self.convolution(x)
        return self.norm(x + self.mlp(self.mlp_norm(x)))

    def _attend(self, x: mx.array, positions: mx.array) -> mx.array:
        # (q + u)·k + (q + v)·p is (q + u)·(k + p) + (v - u)·p: one attention, with a bias for each key.
        queries, keys, values = self.attention.project(x)
        places = split_heads(self.position_proj(positions), self.attention.heads)
        u, v = (bias.astype(x.dtype)[:, None] for bias in (self.content_bias, self.position_bias))
        by_key = (v - u) @ places.swapaxes(2, 3) * self.attention.scale
        return self.attention.attend(queries + u, keys + places, values, by_key)


class PerceiverLayer(nn.Module):
    """The latents attend to themselves and the clip, and pass a GEGLU. Neither branch has a norm."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.attention = Attention(weights, weights.shape("q.weight")[0] // _PERCEIVER_HEAD_WIDTH)
        self.up_proj = Linear(weights / "up")
        self.down_proj = Linear(weights / "down")

    def __call__(self, latents: mx.array, clip: mx.array) -> mx.array:
        memory = self.attention.project_memory(mx.concatenate([latents, clip], axis=1))
        latents = latents + self.attention(latents, memory=memory)
        signal, gate = mx.split(self.up_proj(latents), 2, axis=-1)
        return latents + self.down_proj(signal * gelu(gate))


class ClipEncoder(nn.Module):
    """(batch, frames, features) to (batch, latents, width). Its rows must be equally long."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.subsampling = Subsampling(weights / "subsampling")
        self.positions = weights.array("positions")
        self.layers = [ConformerLayer(layer) for layer in weights / "conformer"]
        self.conformer_norm = LayerNorm(weights / "conformer_norm")
        self.clip_proj = optional_linear(weights, "clip")
        self.latents = weights.array("latents")
        self.perceiver = [PerceiverLayer(layer) for layer in weights / "perceiver"]
        self.norm = RMSNorm(weights / "norm", 1e-24)

    def __call__(self, features: mx.array) -> mx.array:
        clip = self.conformer(features)
        clip = clip if self.clip_proj is None else self.clip_proj(clip)
        latents = mx.broadcast_to(self.latents.astype(clip.dtype), (len(clip), *self.latents.shape))
        for layer in self.perceiver:
            latents = layer(latents, clip)
        return self.norm(latents)

    def conformer(self, features: mx.array) -> mx.array:
        x = self.subsampling(features)
        x, positions = x * math.sqrt(x.shape[2]), self.positions[None, : x.shape[1]].astype(x.dtype)
        for layer in self.layers:
            x = layer(x, positions)
        return self.conformer_norm(x)
