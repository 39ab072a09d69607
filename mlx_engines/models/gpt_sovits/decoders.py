"""From SoVITS's hidden states to audio: VITS in v1 and the v2 family, a flow over mel frames in v3 to v5."""

from collections.abc import Iterator

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.dsp.interpolation import scaled_nearest
from mlx_engines.generation.flow import euler
from mlx_engines.models.gpt_sovits.config import FlowConfig
from mlx_engines.networks.bigvgan import BigVgan
from mlx_engines.networks.convnext_v2 import ConvNeXtV2Block, text_positions
from mlx_engines.networks.dit import DiT, TimestepEmbedding
from mlx_engines.networks.hifigan import HifiGanConfig
from mlx_engines.networks.vits.decoder import Flow, Vocoder, WaveNet
from mlx_engines.nn.activations import leaky_relu
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

_MEL_CENTRE, _MEL_RADIUS = -5, 7  # the flow sees log mels from -12 to 2 as -1 to 1
_HIDDEN_RATE = 50


def normalized(log_mel: mx.array) -> mx.array:
    return (log_mel - _MEL_CENTRE) / _MEL_RADIUS


class VitsDecoder(nn.Module):
    def __init__(self, weights: Weights, vocoder: HifiGanConfig) -> None:
        super().__init__()
        self.prior_proj = Linear(weights / "encoder.prior")
        self.flow = Flow(weights / "flow")
        self.vocoder = Vocoder(weights / "vocoder", vocoder)

    @property
    def dtype(self) -> mx.Dtype:
        return self.prior_proj.dtype

    def __call__(self, sample: mx.array, carry: Carry, voice: mx.array) -> mx.array:
        """A sample of the prior to audio."""
        return self.vocoder(self.flow(sample, carry, voice), carry, voice)


class MelDecoder(nn.Module):
    """The rows of a batch must be equally long."""

    def __init__(self, weights: Weights, config: FlowConfig, vocoder: Vocoder | BigVgan) -> None:
        super().__init__()
        self.config = config
        self.stretch = config.mel.rate / config.mel.hop / _HIDDEN_RATE  # mel frames for each hidden state
        self.bridge = Linear(weights / "bridge")
        self.wavenet = WaveNet(weights / "bridge.wavenet")
        self.feature_blocks = [ConvNeXtV2Block(block) for block in weights / "dit.features"]
        self.dit = DiT(weights / "dit")
        self.step_size_embedding = TimestepEmbedding(weights / "dit.step_size") if "dit.step_size" in weights else None
        self.vocoder = vocoder

    @property
    def dtype(self) -> mx.Dtype:
        return self.bridge.dtype

    def __call__(self, mel: mx.array, carry: Carry) -> mx.array:
        """The flow's mel frames to audio."""
        return self.vocoder(mel * _MEL_RADIUS + _MEL_CENTRE, carry)

    def features(self, hidden: mx.array, voice: mx.array, tokens: int, speed: float = 1) -> mx.array:
        """One for each mel frame. Upstream's rounding of another speed can leave the last one at zero."""
        x = scaled_nearest(leaky_relu(self.bridge(hidden), 0.01), self.stretch)
        # Upstream counts 3.875 frames for a token of v3, which has 3.75.
        y = self.wavenet(x[:, : int((2 + self.stretch) * tokens / speed) + 1], Carry(final=True), voice)
        return mx.pad(y, [(0, 0), (0, x.shape[1] - y.shape[1]), (0, 0)])

    def prompt(self, features: mx.array, log_mel: mx.array) -> mx.array:
        """The end of a reference: its mel frames and their features, side by side."""
        frames = min(features.shape[1], log_mel.shape[1])
        both = [normalized(log_mel[:, :frames]), features[:, :frames]]
        return mx.concatenate(both, axis=-1)[:, -self.config.prompt :]

    def modulations(self, steps: int) -> list[mx.array]:
        return self.modulations_at(np.arange(steps) / steps, 1 / steps)

    def modulations_at(self, times: np.ndarray, step_size: float) -> list[mx.array]:
        embedded = self.dit.time_embedding(times, self.dtype)
        if self.step_size_embedding is not None:
            embedded = embedded + self.step_size_embedding(np.array([step_size]), self.dtype)
        return self.dit.modulations(embedded)

    def context(self, features: mx.array, prompt: mx.array, guided: bool) -> mx.array:
        """The branch that guidance steers away from has the features, but not the prompt's mel."""
        bands = prompt.shape[2] - features.shape[2]
        mel = mx.pad(prompt[..., :bands], [(0, 0), (0, features.shape[1]), (0, 0)])
        x = mx.concatenate([prompt[..., bands:], features], axis=1)
        x = x + text_positions(*x.shape[1:]).astype(x.dtype)
        for block in self.feature_blocks:
            x = block(x)
        branches = [mel, mx.zeros_like(mel)] if guided else [mel]
        return self.dit.context_proj(mx.concatenate([mx.concatenate([branch, x], axis=-1) for branch in branches]))

    def solve(
        self, features: mx.array, prompt: mx.array, modulations: list[mx.array], guidance: float, key: mx.array
    ) -> Iterator[mx.array]:
        """A window's new frames after each Euler step, not yet evaluated."""
        known, context = prompt.shape[1], self.context(features, prompt, guidance > 0)

        def velocity(x: mx.array, step: int) -> mx.array:
            state = mx.tile(mx.pad(x, [(0, 0), (known, 0), (0, 0)]), (len(context) // len(x), 1, 1))
            return self.dit(state, context, modulations, step)[:, known:]

        shape = (len(features), context.shape[1], prompt.shape[2] - features.shape[2])
        noise = mx.random.normal(shape, key=key)[:, known:].astype(features.dtype) * self.config.noise
        return euler(velocity, noise, np.linspace(0, 1, len(modulations[0]) + 1), guidance or None)
