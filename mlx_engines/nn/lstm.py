"""One LSTM layer, over whole sequences."""

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import tanh
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.weights import Weights


class Lstm(nn.Module):
    """The input's bias is the sum of torch's two. The gates are in torch's order."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.input_proj = Linear(weights / "input")
        self.hidden_proj = Linear(weights / "hidden")

    def __call__(self, x: mx.array) -> mx.array:
        projected = self.input_proj(x)
        hidden = cell = mx.zeros((x.shape[0], self.hidden_proj.input_dims), x.dtype)
        states = []
        for step in range(x.shape[1]):
            gates = projected[:, step] + self.hidden_proj(hidden)
            input_gate, forget_gate, candidate, output_gate = mx.split(gates, 4, axis=-1)
            cell = mx.sigmoid(forget_gate) * cell + mx.sigmoid(input_gate) * tanh(candidate)
            hidden = mx.sigmoid(output_gate) * tanh(cell)
            states.append(hidden)
        return mx.stack(states, axis=1)
