"""The emotion of versions 2 and 2.5: one vector, which is added to the speaker's in the GPT's prompt."""

from collections.abc import Sequence

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.models.indextts.conditioning import ClipEncoder
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.norm import unit_length
from mlx_engines.nn.weights import Weights


class EmotionEncoder(nn.Module):
    def __init__(self, weights: Weights, examples: Sequence[int]) -> None:
        """`examples` says how many of the stored speakers show each of the eight emotions."""
        super().__init__()
        self.encoder = ClipEncoder(weights / "encoder")
        self.in_proj = Linear(weights / "in")
        self.out_proj = Linear(weights / "out")
        self.example_styles = weights.array("example_styles").reshape(sum(examples), -1)
        self.example_emotions = weights.array("example_emotions").reshape(sum(examples), -1)
        self.starts = tuple(np.cumsum(examples)[:-1].tolist())

    def __call__(self, features: mx.array) -> mx.array:
        """w2v-BERT's (batch, frames, features) to (batch, 1, width)."""
        return self.out_proj(self.in_proj(self.encoder(features)))

    def palette(self, style: mx.array) -> mx.array:
        """(8, width): each emotion, from the stored speaker who sounds most like this CAM++ vector."""
        likeness = unit_length(self.example_styles) @ style.reshape(-1)
        groups = zip((0, *self.starts), mx.split(likeness, self.starts), strict=True)
        return self.example_emotions[mx.stack([start + own.argmax() for start, own in groups])]


def towards_clip(base: mx.array, clip: mx.array, strength: float) -> mx.array:
    return base + strength * (clip - base)


def with_weights(own: mx.array, palette: mx.array, weights: Sequence[float], strength: float) -> mx.array:
    """What the weights leave of 1 goes to the voice's `own` emotion."""
    if strength != 1:  # upstream cuts these to four decimals
        weights = [int(weight * strength * 10_000) / 10_000 for weight in weights]
    return (mx.array(list(weights), mx.float32)[:, None] * palette).sum(axis=0) + (1 - sum(weights)) * own
