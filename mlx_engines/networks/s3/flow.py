"""S3 tokens to a mel spectrogram, by flow matching. Its attention is global, so it needs a whole segment."""

from collections.abc import Iterator, Sequence

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.generation.flow import euler
from mlx_engines.networks.s3.conformer import UpsamplingConformer
from mlx_engines.networks.s3.estimator import Estimator
from mlx_engines.nn.linear import Embedding, Linear
from mlx_engines.nn.norm import unit_length
from mlx_engines.nn.padding import Padding, pad_rows, tiled
from mlx_engines.nn.weights import Weights

_GUIDANCE = 0.7


class S3Flow(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.embedding = Embedding(weights / "embedding")
        self.speaker_proj = Linear(weights / "speaker")
        self.encoder = UpsamplingConformer(weights / "encoder")
        self.encoder_proj = Linear(weights / "to_mel")
        self.estimator = Estimator(weights / "estimator")
        self.guided = self.estimator.time_mixer is None  # a mean flow is distilled with its guidance

    def conditions(
        self, tokens: mx.array, prompt_mel: mx.array, speaker: mx.array, padding: Padding | None = None
    ) -> mx.array:
        """(batch, frames, 3 × bands). A row's tokens begin with its prompt's, which has two mel frames for each.

        `padding` is that of the tokens. A shorter prompt's mel is padded with zeros.
        """
        content = self.encoder_proj(self.encoder(self.embedding(tokens), padding))
        voice = mx.broadcast_to(self.speaker_proj(unit_length(speaker))[:, None], content.shape)
        known = mx.pad(prompt_mel, [(0, 0), (0, content.shape[1] - prompt_mel.shape[1]), (0, 0)])
        return mx.concatenate([content, voice, known], axis=-1)

    def solve(
        self, conditions: mx.array, steps: int, keys: Sequence[mx.array], padding: Padding | None = None
    ) -> Iterator[mx.array]:
        """The state after each Euler step, not yet evaluated. The last is the mel, with the prompts' frames first."""
        rows, frames, channels = conditions.shape
        lengths = [frames] * rows if padding is None else [2 * tokens for tokens in padding.lengths]
        noise = [
            mx.random.normal((1, length, channels // 3), key=key) for length, key in zip(lengths, keys, strict=True)
        ]
        times = _times(steps, self.guided)
        branches = 2 if self.guided else 1
        if self.guided:
            conditions = mx.concatenate([conditions, mx.zeros_like(conditions)])

        def velocity(x: mx.array, step: int) -> mx.array:
            state = mx.concatenate([mx.tile(x, (branches, 1, 1)), conditions], axis=-1)
            return self.estimator(state, mx.array(times[step : step + 2]), tiled(padding, branches))

        return euler(velocity, pad_rows(noise)[0].astype(conditions.dtype), times, _GUIDANCE if self.guided else None)


def _times(steps: int, cosine: bool) -> np.ndarray:
    """Rounded as torch rounds them, since the estimator multiplies a time by 1,000 before taking its sine."""
    index, step = np.arange(steps + 1), float(np.float32(1 / steps))
    times = np.where(index < (steps + 1) // 2, index * step, 1 - (steps - index) * step).astype(np.float32)
    return 1 - np.cos((times * np.float32(np.pi / 2)).astype(np.float64)).astype(np.float32) if cosine else times
