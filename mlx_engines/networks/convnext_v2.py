"""The ConvNeXt V2 block. Its global response norm sees the whole sequence, so it cannot stream."""

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.nn.activations import Activation, gelu
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.padding import Padding, zero_padded
from mlx_engines.nn.weights import Weights


class GlobalResponseNorm(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.gamma = weights.array()
        self.beta = weights.array("bias")

    def __call__(self, x: mx.array, padding: Padding | None = None) -> mx.array:
        response = mx.sqrt(mx.square(zero_padded(x, padding).astype(mx.float32)).sum(axis=1, keepdims=True))
        response = response / (response.mean(axis=-1, keepdims=True) + 1e-6)
        return (x * (1 + self.gamma * response) + self.beta).astype(x.dtype)


class ConvNeXtV2Block(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.conv = Conv1d(weights / "conv")
        self.norm = LayerNorm(weights / "norm", 1e-6)
        self.up_proj = Linear(weights / "up")
        self.activation = Activation(gelu)
        self.grn = GlobalResponseNorm(weights / "response")
        self.down_proj = Linear(weights / "down")

    def __call__(self, x: mx.array, padding: Padding | None = None) -> mx.array:
        y = self.activation(self.up_proj(self.norm(self.conv(x, padding))))
        return x + self.down_proj(self.grn(y, padding))


def text_positions(frames: int, width: int) -> mx.array:
    """What F5-TTS adds to its text before these blocks: (frames, width), cosines and then sines."""
    # Rounded at each stage as torch rounds, since an error in a rate is multiplied by the position.
    exponents = np.arange(0, width, 2, dtype=np.float32) / width
    angles = np.arange(frames, dtype=np.float32)[:, None] * (1 / (1e4 ** exponents.astype(float)).astype(np.float32))
    return mx.array(np.hstack([np.cos(angles), np.sin(angles)]))
