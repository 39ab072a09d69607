"""The first layers of w2v-BERT 2.0: a Conformer over pairs of filter-bank frames, 50 to a second."""

from dataclasses import dataclass

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.audio.clip import Samples
from mlx_engines.dsp.kaldi import kaldi_fbank
from mlx_engines.networks.conformer_convolution import ConvolutionModule
from mlx_engines.nn.activations import silu
from mlx_engines.nn.attention import Attention
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.transformer import MLP
from mlx_engines.nn.weights import Weights

RATE = 16_000


@dataclass(frozen=True, kw_only=True)
class W2vBertConfig:
    heads: int
    eps: float
    left: int  # the furthest earlier key that has a distance embedding of its own


def input_features(samples: Samples) -> tuple[mx.array, mx.array]:
    """transformers' `SeamlessM4TFeatureExtractor`: (1, pairs, 160), and (1, pairs) that is false for half a pair."""
    bank = kaldi_fbank(samples * 2**15).astype(np.float64)  # or a long clip's sums would be rounded
    bank = (bank - bank.mean(axis=0)) / np.sqrt(bank.var(axis=0, ddof=1) + 1e-7)
    pairs = np.pad(bank, [(0, len(bank) % 2), (0, 0)], constant_values=1).reshape(1, -1, 2 * bank.shape[1])
    return mx.array(pairs, mx.float32), mx.arange(pairs.shape[1])[None] < len(bank) // 2


class _Layer(nn.Module):
    """Attention with Shaw's relative keys, and a causal convolution, between two halved MLPs."""

    def __init__(self, weights: Weights, config: W2vBertConfig) -> None:
        super().__init__()
        self.first_norm = LayerNorm(weights / "first_norm", config.eps)
        self.first_mlp = MLP(weights / "first", silu)
        self.attention_norm = LayerNorm(weights / "attention_norm", config.eps)
        self.attention = Attention(weights / "attention", config.heads)
        self.distance_proj = Linear(weights / "distances")
        self.convolution = ConvolutionModule(weights / "convolution", causal=True, eps=config.eps)
        self.second_norm = LayerNorm(weights / "second_norm", config.eps)
        self.second_mlp = MLP(weights / "second", silu)
        self.final_norm = LayerNorm(weights / "final_norm", config.eps)

    def __call__(self, x: mx.array, valid: mx.array, distances: mx.array) -> mx.array:
        """`distances` is (queries, keys): the row of the distance embedding for each."""
        x = x + 0.5 * self.first_mlp(self.first_norm(x))
        queries, keys, values = self.attention.project(self.attention_norm(x))
        bias = mx.take_along_axis(self.distance_proj(queries) * self.attention.scale, distances[None, None], axis=-1)
        x = x + self.attention.attend(queries, keys, values, mx.where(valid[:, None, None], bias, -mx.inf))
        x = x + self.convolution(x, valid)
        return self.final_norm(x + 0.5 * self.second_mlp(self.second_norm(x)))


class W2vBert(nn.Module):
    def __init__(self, weights: Weights, config: W2vBertConfig) -> None:
        super().__init__()
        self.norm = LayerNorm(weights / "norm", config.eps)
        self.projection = Linear(weights / "projection")
        self.layers = [_Layer(layer, config) for layer in weights / "layers"]
        self.left = config.left

    def __call__(self, features: mx.array, valid: mx.array) -> mx.array:
        """From what `input_features` gives to the last layer's hidden state."""
        x = mx.where(valid[..., None], self.projection(self.norm(features)), 0)
        positions = mx.arange(x.shape[1])
        distances = mx.clip(positions - positions[:, None] + self.left, 0, self.layers[0].distance_proj.output_dims - 1)
        for layer in self.layers:
            x = layer(x, valid, distances)
        return x
