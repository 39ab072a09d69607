"""LSTM layers, over whole sequences."""

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation, tanh
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.weights import Weights


def _update(
    cell: mx.array, input_gate: mx.array, forget_gate: mx.array, candidate: mx.array, output_gate: mx.array
) -> tuple[mx.array, mx.array]:
    """The next cell and hidden states."""
    cell = mx.sigmoid(forget_gate) * cell + mx.sigmoid(input_gate) * tanh(candidate)
    return cell, mx.sigmoid(output_gate) * tanh(cell)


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
            cell, hidden = _update(cell, *mx.split(gates, 4, axis=-1))
            states.append(hidden)
        return mx.stack(states, axis=1)


class BidirectionalLstm(nn.Module):
    """Both directions take each step together. Its tensors are two `Lstm`s', and its rows must be equally long."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.input_proj = Linear(weights / "input")  # the forward gates, then the backward ones
        self.recurrence = weights.array("hidden.weight")  # (2, hidden, gates)
        self.update_states = Activation(_update)  # type: ignore[arg-type]

    def __call__(self, x: mx.array) -> mx.array:
        forward, backward = mx.split(self.input_proj(x).swapaxes(0, 1), 2, axis=-1)
        projected = mx.stack([forward, backward[::-1]], axis=1)
        recurrence = self.recurrence.astype(x.dtype)
        hidden = cell = mx.zeros((2, len(x), recurrence.shape[1]), x.dtype)
        states = []
        for step in mx.split(projected.flatten(0, 1), len(projected)):
            cell, hidden = self.update_states(cell, *mx.split(mx.addmm(step, hidden, recurrence), 4, axis=-1))
            states.append(hidden)
        both = mx.stack(states, axis=2)
        return mx.concatenate([both[0], both[1, :, ::-1]], axis=-1)
