"""How long each token lasts, and each frame's pitch and energy."""

import mlx.core as mx
from mlx import nn

from mlx_engines.models.kokoro.styled import StyledBlock
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.lstm import BidirectionalLstm
from mlx_engines.nn.weights import Weights

EPS = 1e-5


def _beside(x: mx.array, style: mx.array) -> mx.array:
    return mx.concatenate([x, mx.broadcast_to(style, (*x.shape[:2], style.shape[2]))], axis=-1)


class _Layer(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.lstm = BidirectionalLstm(weights / "lstm")
        self.style_proj = Linear(weights / "style")

    def __call__(self, x: mx.array, style: mx.array) -> mx.array:
        gain, shift = mx.split(self.style_proj(style), 2, axis=-1)
        return _beside(mx.fast.layer_norm(self.lstm(x), None, None, EPS) * gain + shift, style)


class ProsodyEncoder(nn.Module):
    """From BERT's states to what both predictors read, which has the style beside it."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.input_proj = Linear(weights / "input")
        self.layers = [_Layer(layer) for layer in weights / "layers"]

    def __call__(self, x: mx.array, style: mx.array) -> mx.array:
        x = _beside(self.input_proj(x), style)
        for layer in self.layers:
            x = layer(x, style)
        return x


class DurationPredictor(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.lstm = BidirectionalLstm(weights / "lstm")
        self.out_proj = Linear(weights / "out")

    def __call__(self, x: mx.array) -> mx.array:
        """(batch, tokens), in frames and not yet rounded."""
        return mx.sigmoid(self.out_proj(self.lstm(x))).sum(axis=-1)


class _Contour(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.blocks = [StyledBlock(block) for block in weights / "blocks"]
        self.out_proj = Linear(weights / "out")

    def __call__(self, x: mx.array, style: mx.array) -> mx.array:
        for block in self.blocks:
            x = block(x, style)
        return self.out_proj(x)


class ContourPredictor(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.lstm = BidirectionalLstm(weights / "lstm")
        self.pitch = _Contour(weights / "pitch")
        self.energy = _Contour(weights / "energy")

    def __call__(self, x: mx.array, style: mx.array) -> tuple[mx.array, mx.array]:
        """The pitch in hertz and the energy, each (batch, 2 × frames, 1)."""
        x = self.lstm(x)
        return self.pitch(x, style), self.energy(x, style)
