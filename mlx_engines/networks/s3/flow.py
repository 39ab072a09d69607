"""S3 tokens to a mel spectrogram, by flow matching. `flow_stream` solves the same networks a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.dsp.interpolation import stretched
from mlx_engines.generation.flow import euler
from mlx_engines.networks.dit import DiT
from mlx_engines.networks.s3.conformer import PreLookahead, UpsamplingConformer
from mlx_engines.networks.s3.estimator import Estimator
from mlx_engines.nn.linear import Embedding, Linear
from mlx_engines.nn.norm import unit_length
from mlx_engines.nn.padding import Padding, pad_rows, tiled
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

FRAMES_PER_TOKEN = 2
_GUIDANCE = 0.7

Velocity = Callable[[mx.array, int, Carry | None], mx.array]  # from the state, the step's index and its carry


class FlowMatching(nn.Module):
    """What the flows share: the conditions, the schedule and the guidance."""

    guided = True

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.embedding = Embedding(weights / "embedding")
        self.speaker_proj = Linear(weights / "speaker")

    def velocity(self, conditions: mx.array, times: np.ndarray) -> Velocity:
        """`conditions` has a row for each row of the state in each branch of guidance."""
        raise NotImplementedError

    def with_voice(self, content: mx.array, prompt_mel: mx.array, speaker: mx.array) -> mx.array:
        """The conditions: upstream's `mu`, `spks` and `cond`, side by side."""
        voice = mx.broadcast_to(self.speaker_proj(unit_length(speaker))[:, None], content.shape)
        known = mx.pad(prompt_mel, [(0, 0), (0, content.shape[1] - prompt_mel.shape[1]), (0, 0)])
        return mx.concatenate([content, voice, known], axis=-1)

    def solve(
        self, conditions: mx.array, steps: int, keys: Sequence[mx.array], padding: Padding | None = None
    ) -> Iterator[mx.array]:
        """The state after each Euler step, not yet evaluated. The last is the mel, with the prompts' frames first."""
        rows, frames, channels = conditions.shape
        counts = [1] * rows if padding is None else padding.lengths  # of tokens or of frames
        lengths = [count * frames // max(counts) for count in counts]
        noise = [
            mx.random.normal((1, length, channels // 3), key=key) for length, key in zip(lengths, keys, strict=True)
        ]
        return self.integrate(conditions, pad_rows(noise)[0], [tiled(padding, 2 if self.guided else 1)] * steps)

    def integrate(self, conditions: mx.array, noise: mx.array, carries: Sequence[Carry | None]) -> Iterator[mx.array]:
        """Like `solve`, from the given noise. Each step has a carry, which is for both branches of guidance."""
        times = _times(len(carries), self.guided)
        if self.guided:
            conditions = mx.concatenate([conditions, mx.zeros_like(conditions)])
        velocity = self.velocity(conditions, times)
        return euler(
            lambda x, step: velocity(x, step, carries[step]),
            noise.astype(conditions.dtype),
            times,
            _GUIDANCE if self.guided else None,
        )


class Flow(FlowMatching):
    """One with two frames for each token, and causal convolutions."""

    @property
    def lookahead(self) -> int:
        """The tokens after a chunk that its content depends on."""
        raise NotImplementedError

    def content(self, tokens: mx.array, carry: Carry | None) -> mx.array:
        """Upstream's `mu`: (batch, frames, bands)."""
        raise NotImplementedError

    def conditions(
        self, tokens: mx.array, prompt_mel: mx.array, speaker: mx.array, carry: Carry | None = None
    ) -> mx.array:
        """(batch, frames, 3 × bands). A row's tokens begin with its prompt's, which has two mel frames for each.

        `carry` is the tokens' `Padding` or `ChunkCarry`. A shorter prompt's mel is padded with zeros.
        """
        return self.with_voice(self.content(tokens, carry), prompt_mel, speaker)


class S3Flow(Flow):
    """Chatterbox's and CosyVoice 2's: a conformer and a U-Net."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.encoder = UpsamplingConformer(weights / "encoder")
        self.encoder_proj = Linear(weights / "to_mel")
        self.estimator = Estimator(weights / "estimator")
        self.guided = self.estimator.time_mixer is None  # a mean flow is distilled with its guidance

    @property
    def lookahead(self) -> int:
        return self.encoder.pre_lookahead.reach

    def content(self, tokens: mx.array, carry: Carry | None) -> mx.array:
        return self.encoder_proj(self.encoder(self.embedding(tokens), carry))

    def velocity(self, conditions: mx.array, times: np.ndarray) -> Velocity:
        return unet_velocity(self.estimator, conditions, times)


class DiTFlow(Flow):
    """CosyVoice 3's: a look-ahead layer and a diffusion transformer."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.pre_lookahead = PreLookahead(weights / "encoder")
        self.estimator = DiT(weights / "estimator", causal=True)

    @property
    def lookahead(self) -> int:
        return self.pre_lookahead.reach

    def content(self, tokens: mx.array, carry: Carry | None) -> mx.array:
        return mx.repeat(self.pre_lookahead(self.embedding(tokens), carry), FRAMES_PER_TOKEN, axis=1)

    def velocity(self, conditions: mx.array, times: np.ndarray) -> Velocity:
        dit = self.estimator
        context = dit.context_proj(mx.roll(conditions, conditions.shape[2] // 3, axis=2))  # the prompt's mel goes first
        modulations = dit.modulations(dit.time_embedding(times[:-1], conditions.dtype))
        return lambda x, step, carry: dit(_in_each_branch(x, conditions), context, modulations, step, carry)


def unet_velocity(estimator: Estimator, conditions: mx.array, times: np.ndarray) -> Velocity:
    def velocity(x: mx.array, step: int, carry: Carry | None) -> mx.array:
        state = mx.concatenate([_in_each_branch(x, conditions), conditions], axis=-1)
        return estimator(state, mx.array(times[step : step + 2]), carry)

    return velocity


def _in_each_branch(x: mx.array, conditions: mx.array) -> mx.array:
    return mx.tile(x, (len(conditions) // len(x), 1, 1))


def at_speed(mel: mx.array, speed: float) -> mx.array:
    """A whole segment's mel, faster or slower. Where each frame falls depends on the length, so it cannot stream."""
    return mel if speed == 1 or not mel.shape[1] else stretched(mel, max(1, int(mel.shape[1] / speed)))


def _times(steps: int, cosine: bool) -> np.ndarray:
    """Rounded as torch rounds them, since the estimator multiplies a time by 1,000 before taking its sine."""
    index, step = np.arange(steps + 1), float(np.float32(1 / steps))
    times = np.where(index < (steps + 1) // 2, index * step, 1 - (steps - index) * step).astype(np.float32)
    return 1 - np.cos((times * np.float32(np.pi / 2)).astype(np.float64)).astype(np.float32) if cosine else times
