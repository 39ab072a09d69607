"""From a segment's codes to its mel frames, in versions 2 and 2.5. Attention is global, so it runs for each segment."""

from collections.abc import Iterator, Mapping

import mlx.core as mx
from mlx import nn

from mlx_engines.generation.flow import euler, even_times
from mlx_engines.models.indextts.dit import DiT, DiTConfig
from mlx_engines.models.indextts.semantic import LengthRegulator, RepCodec, UpsamplingCodec
from mlx_engines.nn.weights import Weights

Voice = Mapping[str, mx.array]  # what `Acoustics.listen` gives


class Flow(nn.Module):
    def __init__(self, weights: Weights, config: DiTConfig) -> None:
        super().__init__()
        codec = weights.widened_on_use() / "codec"
        self.codec = RepCodec(codec) if "encoder" in codec else UpsamplingCodec(codec)
        self.regulator = LengthRegulator(weights.widened_on_use() / "flow.regulator")
        self.estimator = DiT(weights.for_samples() / "flow", config)

    def content(self, codes: mx.array, latents: mx.array | None, voice: Voice, speed: float) -> mx.array:
        """What is said in each mel frame: in the prompt's, and then in at least one more."""
        prompt = self.codec.codebook.decode(voice["codes"]) if "codes" in voice else voice["features"]
        # The GPT can also draw its start token, which the codebook lacks.
        features = self.codec.decode(mx.minimum(codes, len(self.codec.codebook.vectors) - 1), latents)
        frames = max(1, self.codec.frames(features.shape[1], speed))
        return mx.concatenate([self.regulator(prompt, voice["mel"].shape[1]), self.regulator(features, frames)], axis=1)

    def solve(self, content: mx.array, voice: Voice, key: mx.array, steps: int, guidance: float) -> Iterator[mx.array]:
        """The new frames after each Euler step, not yet evaluated."""
        times = even_times(0, 1, steps)
        velocity = self.estimator.velocity(content, voice["mel"], voice["style"], times[:-1], guidance > 0)
        # Drawn in upstream's shape, so that the two can be given the same noise.
        noise = mx.random.normal((1, self.estimator.bands, content.shape[1]), key=key).swapaxes(1, 2)
        return euler(velocity, noise[:, voice["mel"].shape[1] :], times, guidance if guidance > 0 else None)
