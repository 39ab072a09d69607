"""The HiFT vocoder: a harmonic source at the predicted pitch, shaped by a HiFi-GAN that ends in an inverse STFT."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.dsp.istft import dft_matrices, overlap_add
from mlx_engines.networks.hifigan import Dilations, ResidualBlock, Stage, StageConfig
from mlx_engines.nn.activations import Activation, LeakyReLU, Snake, elu, leaky_relu, tanh
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

_FFT, _STRIDE = 16, 4
_VOICED_ABOVE = 10  # Hz
_AMPLITUDE, _VOICED_NOISE, _UNVOICED_NOISE = 0.1, 0.003, 0.1 / 3
_MAX_MAGNITUDE = 100
_LIMIT = 0.99


@dataclass(frozen=True, kw_only=True)
class HiftStageConfig(StageConfig):
    source_dilations: Dilations


@dataclass(frozen=True, kw_only=True)
class HiftConfig:
    sample_rate: int
    stages: Sequence[HiftStageConfig]


def _activation(weights: Weights) -> Activation:
    return Snake(weights) if "alpha" in weights else LeakyReLU(0.1)


class _SourceBranch(nn.Module):
    """Brings the source's spectrum to one stage's rate."""

    def __init__(self, weights: Weights, dilations: Dilations, stride: int) -> None:
        super().__init__()
        self.name = weights.name
        self.downsample = StridedConv1d(weights / "down", stride)
        self.block = ResidualBlock(weights / "block", dilations, _activation, False)

    def __call__(self, spectrum: mx.array, start: int, stop: int, carry: Carry) -> mx.array:
        """For the spectrum's frames from `start` to `stop`."""
        stride, total = self.downsample.stride, spectrum.shape[1]
        if stride > 1:
            start, stop = start - stride // 2, stop // stride * stride + stride - stride // 2
        piece = spectrum[:, max(start, 0) : stop]
        if start < 0 or stop > total:
            piece = mx.pad(piece, [(0, 0), (max(-start, 0), max(stop - total, 0)), (0, 0)])
        return carry.overlap(
            self.block.name, self.block, self.downsample(piece), self.block.history, self.block.lookahead
        )


class Hift(nn.Module):
    """The rows of a batch must be equally long, since the source is mirrored at its end. Phase stays in float32."""

    def __init__(self, weights: Weights, config: HiftConfig) -> None:
        super().__init__()
        self.name = weights.name
        self.rate = config.sample_rate
        exact = weights.widened_on_use()  # an error in the pitch adds up in the phase
        self.pitch_convs = [Conv1d(conv) for conv in exact / "pitch.convs"]
        self.pitch_proj = Linear(exact / "pitch.out")
        self.harmonic_mixer = Linear(exact / "mixer")
        self.harmonics = self.harmonic_mixer.input_dims
        self.conv_pre = Conv1d(weights / "pre")
        strides = [stage.stride for stage in config.stages]
        stages = list(zip(weights / "stages", config.stages, strict=True))
        self.stages = [Stage(stage, own, _activation, False) for stage, own in stages]
        self.sources = [
            _SourceBranch(stage / "source", own.source_dilations, math.prod(strides[index + 1 :]))
            for index, (stage, own) in enumerate(stages)
        ]
        self.conv_post = Conv1d(weights / "post")
        self.hop = math.prod(strides) * _STRIDE
        self._forward_dft, self._inverse_dft = dft_matrices(_FFT)

    @property
    def lookahead(self) -> int:
        """How many frames the output lags the input, rounded up."""
        lag = self.conv_pre.lookahead
        for stage, source in zip(self.stages, self.sources, strict=True):
            lag = max(lag * stage.upsample.stride + stage.upsample.trim, source.block.lookahead)
            lag += stage.lookahead
        return math.ceil(((lag + self.conv_post.lookahead) * _STRIDE + _FFT // 2) / self.hop)

    def excitation(self, mel: mx.array, key: mx.array) -> mx.array:
        """The source's spectrum for (batch, frames, bands). It is made once, so that chunking cannot change it."""
        phase_key, noise_key = mx.random.split(key)
        offsets = mx.random.uniform(-0.5, 0.5, (self.harmonics,), key=phase_key)
        noise = mx.random.normal((len(mel), mel.shape[1] * self.hop, self.harmonics), key=noise_key)
        pitch = self.pitch(mel.astype(mx.float32))
        return self.spectrum(self.source(pitch, self.phases(pitch, offsets), noise)).astype(mel.dtype)

    def pitch(self, mel: mx.array) -> mx.array:
        """(batch, frames, 1), in hertz."""
        for conv in self.pitch_convs:
            mel = elu(conv(mel))
        return mx.abs(self.pitch_proj(mel))

    def phases(self, pitch: mx.array, offsets: mx.array) -> mx.array:
        """(batch, frames, harmonics): the cycles, modulo one, before each frame. The fundamental takes no offset.

        The running sum is taken in double precision on the host; in single precision it would drift.
        """
        turns = np.array(pitch).astype(np.float64) * np.arange(1, self.harmonics + 1) * (self.hop / self.rate)
        start = np.array(offsets) * (np.arange(self.harmonics) > 0)
        return mx.array(((turns.cumsum(axis=1) - turns + start) % 1).astype(np.float32))

    def source(self, pitch: mx.array, phases: mx.array, noise: mx.array) -> mx.array:
        """(batch, samples), from standard normal `noise` of (batch, samples, harmonics)."""
        pitch = pitch[:, :, None]
        steps = np.outer(np.arange(1, self.hop + 1), np.arange(1, self.harmonics + 1)) / self.rate
        turns = pitch * mx.array(steps.astype(np.float32))
        sines = _AMPLITUDE * mx.sin(2 * math.pi * (turns - mx.floor(turns) + phases[:, :, None]))
        noise = noise.reshape(sines.shape)
        mixed = self.harmonic_mixer(
            mx.where(pitch > _VOICED_ABOVE, sines + _VOICED_NOISE * noise, _UNVOICED_NOISE * noise)
        )
        return tanh(mixed).reshape(len(pitch), -1)

    def spectrum(self, source: mx.array) -> mx.array:
        """The source's centred STFT, with the real parts before the imaginary."""
        half = _FFT // 2
        mirrored = mx.concatenate([source[:, half:0:-1], source, source[:, -2 : -half - 2 : -1]], axis=1)
        return mx.conv1d(mirrored[..., None], self._forward_dft.T[..., None], _STRIDE)

    def __call__(self, mel: mx.array, spectrum: mx.array, span: slice, carry: Carry) -> mx.array:
        """The samples that the frames in `span` complete. `mel` and `spectrum` are the whole segment's."""
        per_frame = self.hop // _STRIDE
        start, stop = span.start * per_frame, spectrum.shape[1] if carry.final else span.stop * per_frame
        x = self.conv_pre(mel[:, span], carry)
        for stage, source in zip(self.stages, self.sources, strict=True):
            x = stage.upsample(stage.activation(x), carry)
            if source.downsample.stride == 1:
                x = self._mirror_start(x, carry)
            x = stage.fuse(mx.add(*carry.align(source.name, x, source(spectrum, start, stop, carry))), carry)
        level, angle = mx.split(self.conv_post(leaky_relu(x, 0.01), carry).astype(mx.float32), 2, axis=-1)
        magnitude, phase = mx.minimum(mx.exp(level), _MAX_MAGNITUDE), mx.sin(angle)
        frames = mx.concatenate([magnitude * mx.cos(phase), magnitude * mx.sin(phase)], axis=-1) @ self._inverse_dft
        return mx.clip(overlap_add(f"{self.name}.istft", frames, _STRIDE, carry), -_LIMIT, _LIMIT).astype(mel.dtype)

    def _mirror_start(self, x: mx.array, carry: Carry) -> mx.array:
        """Repeats the stream's second position before its first, since a centred STFT has one frame more."""
        name = f"{self.name}.start"
        early = carry.held.get(name, x[:, :0])
        if early.shape[1] == 2:
            return x
        x = mx.concatenate([early, x], axis=1) if early.size else x
        carry.held[name] = x[:, :2]
        return mx.concatenate([x[:, 1:2], x], axis=1) if x.shape[1] >= 2 else x[:, :0]
