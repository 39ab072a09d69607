"""CosyVoice 1's flow, from speech tokens to a mel spectrogram: upstream's `MaskedDiffWithXvec`.

Its attention and its norms reach over all frames, so it needs a whole segment.
"""

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.dsp.interpolation import stretched
from mlx_engines.networks.s3.conformer import Conformer
from mlx_engines.networks.s3.estimator import ConvBlock, TwoLevelEstimator
from mlx_engines.networks.s3.flow import FlowMatching, Velocity, unet_velocity
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.padding import Padding
from mlx_engines.nn.weights import Weights

_SAMPLE_RATE, _HOP = 22_050, 256
_EDGE_TOKENS = 20  # at each end of a segment, which are stretched apart from its middle


class LengthRegulator(nn.Module):
    """Smooths the encoded tokens, once they have been stretched to the mel's frame rate."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.blocks = [ConvBlock(block, causal=False, groups=1) for block in weights / "blocks"]
        self.out = Linear(weights / "out")

    def __call__(self, x: mx.array, padding: Padding | None = None) -> mx.array:
        for block in self.blocks:
            x = block(x, padding)
        return self.out(x)


class InterpolatingFlow(FlowMatching):
    def __init__(self, weights: Weights, token_rate: float) -> None:
        """`token_rate` is in tokens a second: upstream's `input_frame_rate`."""
        super().__init__(weights)
        self.token_rate = token_rate
        self.encoder = Conformer(weights / "encoder")
        self.encoder_proj = Linear(weights / "to_mel")
        self.regulator = LengthRegulator(weights / "regulator")
        self.estimator = TwoLevelEstimator(weights / "estimator")

    def frames(self, tokens: int) -> int:
        return int(tokens / self.token_rate * _SAMPLE_RATE / _HOP)

    def conditions(
        self, prompt_tokens: mx.array, tokens: mx.array, prompt_mel: mx.array, speaker: mx.array
    ) -> mx.array:
        """(batch, frames, 3 × bands), with the prompt's frames first. The prompt may be empty; `tokens` may not.

        The rows must be equally long. Join others' conditions with `pad_rows`, for `solve`.
        """
        prompt_length = prompt_tokens.shape[1]
        everything = mx.concatenate([prompt_tokens.astype(tokens.dtype), tokens], axis=1)
        encoded = self.encoder_proj(self.encoder(self.embedding(everything)))
        prompt = [stretched(encoded[:, :prompt_length], prompt_mel.shape[1])] if prompt_length else []
        content = self.regulator(mx.concatenate([*prompt, *self._at_frame_rate(encoded[:, prompt_length:])], axis=1))
        return self.with_voice(content, prompt_mel.astype(content.dtype), speaker.astype(content.dtype))

    def velocity(self, conditions: mx.array, times: np.ndarray) -> Velocity:
        return unet_velocity(self.estimator, conditions, times)

    def _at_frame_rate(self, x: mx.array) -> list[mx.array]:
        tokens, edge = x.shape[1], self.frames(_EDGE_TOKENS)
        if tokens <= 2 * _EDGE_TOKENS:
            return [stretched(x, self.frames(tokens))]
        head, middle, tail = mx.split(x, [_EDGE_TOKENS, tokens - _EDGE_TOKENS], axis=1)
        return [stretched(head, edge), stretched(middle, self.frames(tokens) - 2 * edge), stretched(tail, edge)]
