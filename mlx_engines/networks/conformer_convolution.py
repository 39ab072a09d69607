"""The Conformer's convolution module, in its form with a layer norm."""

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation, silu
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.weights import Weights


class ConvolutionModule(nn.Module):
    """A residual branch: a gated linear unit, a depthwise convolution and a projection."""

    def __init__(self, weights: Weights, *, causal: bool = False, eps: float = 1e-5) -> None:
        super().__init__()
        self.norm = LayerNorm(weights / "norm", eps)
        self.up_proj = Linear(weights / "up")
        self.conv = Conv1d(weights / "conv", causal=causal)
        self.conv_norm = LayerNorm(weights / "conv_norm", eps)
        self.activation = Activation(silu)
        self.down_proj = Linear(weights / "down")

    def __call__(self, x: mx.array, valid: mx.array | None = None) -> mx.array:
        """`valid` is (batch, time). The input is zero where it is false."""
        x = self.norm(x)
        signal, gate = mx.split(self.up_proj(x if valid is None else mx.where(valid[..., None], x, 0)), 2, axis=-1)
        return self.down_proj(self.activation(self.conv_norm(self.conv(signal * mx.sigmoid(gate)))))
