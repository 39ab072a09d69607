"""HuBERT base, whose encoder is wav2vec 2.0's."""

from collections.abc import Sequence
from dataclasses import dataclass

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation, gelu
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.transformer import BlockOptions, TransformerBlock
from mlx_engines.nn.weights import Weights

RATE = 16_000
_RUN = 128


@dataclass(frozen=True, kw_only=True)
class HubertConfig:
    strides: Sequence[int]
    heads: int
    eps: float


class _InstanceNorm(nn.Module):
    """Upstream's group norm, which has a group for each channel."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.weight = weights.array()
        self.bias = weights.array("bias")

    def __call__(self, x: mx.array) -> mx.array:
        centred = x - _mean_over_time(x.astype(mx.float32))
        scale = self.weight * mx.rsqrt(_mean_over_time(mx.square(centred)) + 1e-5)
        return (centred * scale + self.bias).astype(x.dtype)


class Hubert(nn.Module):
    def __init__(self, weights: Weights, config: HubertConfig) -> None:
        super().__init__()
        self.convs = [
            StridedConv1d(conv, stride) for conv, stride in zip(weights / "convs", config.strides, strict=True)
        ]
        self.conv_norm = _InstanceNorm(weights / "time_norm")
        self.activation = Activation(gelu)
        self.feature_norm = LayerNorm(weights / "feature_norm", config.eps)
        self.feature_proj = Linear(weights / "projection")
        self.position_conv = Conv1d(weights / "position")
        self.norm = LayerNorm(weights / "norm", config.eps)
        options = BlockOptions(heads=config.heads, eps=config.eps, post_norm=True)
        self.blocks = [TransformerBlock(block, options) for block in weights / "blocks"]

    def __call__(self, samples: mx.array) -> mx.array:
        """(batch, samples) to (batch, frames, width), at 50 frames a second. It pools over time, so pad no row."""
        return self.hidden_states(samples)[-1]

    def hidden_states(self, samples: mx.array) -> list[mx.array]:
        """The first block's input, and every block's output."""
        x = self.activation(self.conv_norm(self.convs[0](samples[..., None])))
        for conv in self.convs[1:]:
            x = self.activation(conv(x))
        x = self.feature_proj(self.feature_norm(x))
        states = [self.norm(x + self.activation(self.position_conv(x)))]
        for block in self.blocks:
            states.append(block(states[-1]))
        return states


def _mean_over_time(x: mx.array) -> mx.array:
    """Summed in runs: one float32 sum over a clip's tens of thousands of positions loses digits."""
    runs = mx.unflatten(mx.pad(x, [(0, 0), (0, -x.shape[1] % _RUN), (0, 0)]), 1, (-1, _RUN))
    return runs.sum(axis=2).sum(axis=1, keepdims=True) / x.shape[1]
