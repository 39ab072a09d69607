"""S3 tokens to a mel spectrogram, by flow matching. Its attention is global, so it needs a whole segment."""

from collections.abc import Iterator

import mlx.core as mx
import numpy as np

from mlx_engines.generation.flow import euler
from mlx_engines.networks.s3.conformer import UpsamplingConformer
from mlx_engines.networks.s3.estimator import Estimator
from mlx_engines.nn.layers import Embedding, Linear
from mlx_engines.nn.weights import Weights

_GUIDANCE = 0.7


class S3Flow:
    def __init__(self, weights: Weights) -> None:
        self.embedding = Embedding(weights / "embedding")
        self.speaker, self.to_mel = Linear(weights / "speaker"), Linear(weights / "to_mel")
        self.encoder = UpsamplingConformer(weights / "encoder")
        self.estimator = Estimator(weights / "estimator")
        self.guided = self.estimator.mixer is None  # a mean flow is distilled with its guidance

    def conditions(self, tokens: mx.array, prompt_mel: mx.array, speaker: mx.array) -> mx.array:
        """(1, frames, 3 × bands). `tokens` begin with the prompt's, which has two mel frames for each."""
        content = self.to_mel(self.encoder(self.embedding(tokens)))
        voice = self.speaker(speaker / mx.maximum(mx.sqrt(mx.square(speaker).sum(axis=-1, keepdims=True)), 1e-12))
        known = mx.pad(prompt_mel, [(0, 0), (0, content.shape[1] - prompt_mel.shape[1]), (0, 0)])
        return mx.concatenate([content, mx.broadcast_to(voice[:, None], content.shape), known], axis=-1)

    def solve(self, conditions: mx.array, steps: int, key: mx.array) -> Iterator[mx.array]:
        """The state after each Euler step, not yet evaluated. The last is the mel, with the prompt's frames first."""
        x = mx.random.normal((1, conditions.shape[1], conditions.shape[2] // 3), key=key)
        times = _times(steps, self.guided)
        if self.guided:
            conditions = mx.concatenate([conditions, mx.zeros_like(conditions)])

        def velocity(x: mx.array, step: int) -> mx.array:
            state = mx.broadcast_to(x, (conditions.shape[0], *x.shape[1:]))
            return self.estimator(mx.concatenate([state, conditions], axis=-1), mx.array(times[step : step + 2]))

        return euler(velocity, x, times, _GUIDANCE if self.guided else 0)


def _times(steps: int, cosine: bool) -> np.ndarray:
    """Rounded as torch rounds them, since the estimator multiplies a time by 1,000 before taking its sine."""
    index, step = np.arange(steps + 1), float(np.float32(1 / steps))
    times = np.where(index < (steps + 1) // 2, index * step, 1 - (steps - index) * step).astype(np.float32)
    return 1 - np.cos((times * np.float32(np.pi / 2)).astype(np.float64)).astype(np.float32) if cosine else times
