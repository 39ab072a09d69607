"""The HiFT vocoder: a harmonic source at the predicted pitch, shaped by a HiFi-GAN that ends in an inverse STFT."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.dsp.harmonics import Harmonics
from mlx_engines.dsp.istft import dft_matrices, overlap_add
from mlx_engines.networks.hifigan import Dilations, ResidualBlock, Stage, StageConfig
from mlx_engines.nn.activations import Activation, LeakyReLU, Snake, elu, leaky_relu, tanh
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.streaming import Carry, with_zeros
from mlx_engines.nn.weights import Weights

_FFT, _STRIDE = 16, 4
_MAX_MAGNITUDE = 100
_LIMIT = 0.99

# How the harmonics' phase moves within a frame. Upstream's SineGen keeps it running. Its SineGen2 takes the phase at
# each frame's end, and interpolates that between the frames' centres or, in CosyVoice 3, holds it for the frame.
Sines = Literal["running", "interpolated", "held"]


@dataclass(frozen=True, kw_only=True)
class HiftStageConfig(StageConfig):
    source_dilations: Dilations


@dataclass(frozen=True, kw_only=True)
class HiftConfig:
    sample_rate: int
    stages: Sequence[HiftStageConfig]
    sines: Sines = "running"
    causal: bool = False  # but for the first convolution of the pitch and that of the generator, which look ahead
    noise_start: int | None = None  # for fixed noise: how many draws come before it after torch's seed 0


def _activation(weights: Weights) -> Activation:
    return Snake(weights) if "alpha" in weights else LeakyReLU(0.1)


class _SourceBranch(nn.Module):
    """Brings the source's spectrum to one stage's rate."""

    def __init__(self, weights: Weights, dilations: Dilations, stride: int, causal: bool) -> None:
        super().__init__()
        self.name = weights.name
        self.downsample = StridedConv1d(weights / "down", stride)
        self.block = ResidualBlock(weights / "block", dilations, _activation, causal)
        self.padding = (stride - 1, 0) if causal else (stride // 2, stride // 2)

    def span(self, spectrum: mx.array, start: int, stop: int) -> mx.array:
        """The input for a whole spectrum's frames from `start` to `stop`."""
        stride, total = self.downsample.stride, spectrum.shape[1]
        if stride > 1:
            start, stop = start - self.padding[0], stop // stride * stride + stride - self.padding[0]
        piece = spectrum[:, max(start, 0) : stop]
        if start < 0 or stop > total:
            piece = mx.pad(piece, [(0, 0), (max(-start, 0), max(stop - total, 0)), (0, 0)])
        return piece

    def window(self, spectrum: mx.array, carry: Carry) -> mx.array:
        """The input for a stream's next frames."""
        name = f"{self.name}.down"
        zeros = 0 if name in carry.held else self.padding[0], self.padding[1] if carry.final else 0
        return _strided_window(
            name, with_zeros(spectrum, zeros), self.downsample.weight.shape[1], self.downsample.stride, carry
        )

    def __call__(self, piece: mx.array, carry: Carry) -> mx.array:
        x = (
            self.downsample(piece)
            if piece.size
            else mx.zeros((len(piece), 0, len(self.downsample.weight)), piece.dtype)
        )
        return carry.overlap(self.block.name, self.block, x, self.block.history, self.block.lookahead)


def _strided_window(name: str, x: mx.array, size: int, stride: int, carry: Carry) -> mx.array:
    """`x` after what is held, or nothing if that is less than `size`. What a later window needs of it is held."""
    x = mx.concatenate([carry.held.get(name, x[:, :0]), x], axis=1)
    count = max(0, (x.shape[1] - size) // stride + 1)
    carry.held[name] = x[:, count * stride :] * 1  # a copy, which lets the chunk go
    return x if count else x[:, :0]


class Hift(nn.Module):
    """The rows of a batch must be equally long, since the source is mirrored at its end. Phase stays in float32."""

    def __init__(self, weights: Weights, config: HiftConfig) -> None:
        super().__init__()
        self.name = weights.name
        self.rate = config.sample_rate
        self.sines = config.sines
        self.noise_start = config.noise_start
        causal = config.causal
        exact = weights.widened_on_use()  # an error in the pitch adds up in the phase
        self.pitch_convs = [
            Conv1d(conv, causal=causal, ahead=causal and not index) for index, conv in enumerate(exact / "pitch.convs")
        ]
        self.pitch_proj = Linear(exact / "pitch.out")
        self.harmonic_mixer = Linear(exact / "mixer")
        self.harmonics = self.harmonic_mixer.input_dims
        self.conv_pre = Conv1d(weights / "pre", ahead=causal)
        strides = [stage.stride for stage in config.stages]
        stages = list(zip(weights / "stages", config.stages, strict=True))
        self.stages = [Stage(stage, own, _activation, causal) for stage, own in stages]
        self.sources = [
            _SourceBranch(stage / "source", own.source_dilations, math.prod(strides[index + 1 :]), causal)
            for index, (stage, own) in enumerate(stages)
        ]
        self.conv_post = Conv1d(weights / "post", causal=causal)
        self.hop = math.prod(strides) * _STRIDE
        self._harmonics = Harmonics(self.harmonics, self.hop, self.rate)
        self._forward_dft, self._inverse_dft = dft_matrices(_FFT)

    @property
    def lookahead(self) -> int:
        """How many frames the output lags the input, rounded up."""
        return self._lag(0)

    @property
    def stream_lookahead(self) -> int:
        """The same for `stream`, where the source lags too: by its pitch, its interpolation and its windows."""
        return self._lag(sum(conv.lookahead for conv in self.pitch_convs) + (self.sines == "interpolated") + 1)

    @property
    def history(self) -> int:
        """How many frames before its own a sample depends on, given the source, rounded up."""
        reach = self.conv_pre.history
        for stage, source in zip(self.stages, self.sources, strict=True):
            up = stage.upsample
            reach = max(reach * up.stride + up.weight.shape[1] - 1 - up.trim, source.block.history) + stage.history
        return math.ceil(((reach + self.conv_post.history) * _STRIDE + _FFT // 2) / self.hop)

    def _lag(self, source_lag: int) -> int:
        lag = self.conv_pre.lookahead
        for stage, source in zip(self.stages, self.sources, strict=True):
            source_lag *= stage.upsample.stride
            lag = max(lag * stage.upsample.stride + stage.upsample.trim, source_lag + source.block.lookahead)
            lag += stage.lookahead
        return math.ceil(((lag + self.conv_post.lookahead) * _STRIDE + _FFT // 2) / self.hop)

    def excitation(self, mel: mx.array, key: mx.array) -> mx.array:
        """The source's spectrum for (batch, frames, bands). It is made once, so that chunking cannot change it."""
        phase_key, noise_key = mx.random.split(key)
        offsets = mx.random.uniform(-0.5, 0.5, (self.harmonics,), key=phase_key)
        noise = mx.random.normal((len(mel), mel.shape[1] * self.hop, self.harmonics), key=noise_key)
        pitch = self.pitch(mel.astype(mx.float32))
        return self.spectrum(self.source(pitch, self.phases(pitch, offsets), noise)).astype(mel.dtype)

    def pitch(self, mel: mx.array, carry: Carry | None = None) -> mx.array:
        """(batch, frames, 1), in hertz."""
        for conv in self.pitch_convs:
            mel = elu(conv(mel, carry))
        return mx.abs(self.pitch_proj(mel))

    def phases(self, pitch: mx.array, offsets: mx.array) -> mx.array:
        """(batch, frames, harmonics): the cycles, modulo one, before each frame. The fundamental takes no offset."""
        return self.advance(pitch, np.array(offsets) * (np.arange(self.harmonics) > 0))[0]

    def advance(self, pitch: mx.array, start: np.ndarray) -> tuple[mx.array, np.ndarray]:
        """The `phases` from those at the `start`, and the start of the frames that follow."""
        return self._harmonics.advance(pitch, start)

    def source(self, pitch: mx.array, phases: mx.array, noise: mx.array, carry: Carry | None = None) -> mx.array:
        """(batch, samples), from `noise` of (batch, samples, harmonics)."""
        noise = noise.reshape(*pitch.shape[:2], self.hop * self.harmonics)
        if self.sines == "interpolated":
            carry = carry or Carry(final=True)
            # The ones become zeros beyond the ends, where the phase stands still.
            around = carry.window(f"{self.name}.sines", mx.concatenate([pitch, mx.ones_like(pitch)], axis=2), 1, 1)
            before, after, pitch, phases, noise = carry.align(
                f"{self.name}.sines", around[:, :-2, 1:], around[:, 2:, :1], pitch, phases, noise
            )
            turns = self._harmonics.interpolated_turns(pitch, before, after)
        else:
            samples = np.arange(1, self.hop + 1) if self.sines == "running" else np.array([self.hop])
            turns = self._harmonics.turns(pitch, samples)
        return tanh(self.harmonic_mixer(self._harmonics.waves(pitch, phases, turns, noise))).flatten(1)

    def spectrum(self, source: mx.array, carry: Carry | None = None) -> mx.array:
        """The source's centred STFT, with the real parts before the imaginary."""
        half, name = _FFT // 2, f"{self.name}.stft"
        if carry is None:
            mirrored = mx.concatenate([source[:, half:0:-1], source, source[:, -2 : -half - 2 : -1]], axis=1)
        elif source.size or (carry.final and name in carry.held):
            mirrored = mx.concatenate([carry.held.pop(name, source[:, half:0:-1]), source], axis=1)
            if carry.final:
                mirrored = mx.concatenate([mirrored, mirrored[:, -2 : -half - 2 : -1]], axis=1)
            mirrored = _strided_window(name, mirrored, _FFT, _STRIDE, carry)
        else:
            return mx.zeros((len(source), 0, _FFT + 2))
        return mx.conv1d(mirrored[..., None], self._forward_dft.T[..., None], _STRIDE)

    def __call__(self, mel: mx.array, spectrum: mx.array, span: slice, carry: Carry) -> mx.array:
        """The samples that the frames in `span` complete. `mel` and `spectrum` are the whole segment's."""
        per_frame = self.hop // _STRIDE
        start, stop = span.start * per_frame, spectrum.shape[1] if carry.final else span.stop * per_frame
        return self._decode(mel[:, span], [source.span(spectrum, start, stop) for source in self.sources], carry)

    def stream(self, mel: mx.array, source: mx.array, carry: Carry) -> mx.array:
        """The samples that a stream's next frames complete. `source` is its next samples, however far they lag."""
        spectrum = self.spectrum(source, carry).astype(mel.dtype)
        return self._decode(mel, [branch.window(spectrum, carry) for branch in self.sources], carry)

    def _decode(self, mel: mx.array, pieces: Sequence[mx.array], carry: Carry) -> mx.array:
        x = self.conv_pre(mel, carry)
        for stage, source, piece in zip(self.stages, self.sources, pieces, strict=True):
            x = stage.upsample(stage.activation(x), carry)
            if source.downsample.stride == 1:
                x = self._mirror_start(x, carry)
            x = stage.fuse(mx.add(*carry.align(source.name, x, source(piece, carry))), carry)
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
