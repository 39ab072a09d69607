"""The HiFT vocoder: a harmonic source at the predicted pitch, shaped by a HiFi-GAN that ends in an inverse STFT."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import mlx.core as mx
import numpy as np

from mlx_engines.dsp.istft import dft_matrices, overlap_add
from mlx_engines.networks.hifigan import ResidualBlock, Stage, leaky, snake
from mlx_engines.nn.activations import Activation, elu, leaky_relu, tanh
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.layers import Linear
from mlx_engines.nn.streaming import Carry, chunk_spans
from mlx_engines.nn.weights import Weights

_FFT, _STRIDE = 16, 4
_VOICED_ABOVE = 10  # Hz
_AMPLITUDE, _VOICED_NOISE, _UNVOICED_NOISE = 0.1, 0.003, 0.1 / 3
_LIMIT = 0.99


def _activation(weights: Weights) -> Activation:
    return (snake if "alpha" in weights else leaky(0.1))(weights)


class _Tap:
    """Brings the source's spectrum to one stage's rate."""

    def __init__(self, weights: Weights, config: Mapping[str, Any], stride: int) -> None:
        self.name = weights.name
        self.down = StridedConv1d(weights / "down", stride, (0, 0))
        self.block = ResidualBlock(weights / "block", config["source_dilations"], _activation, False)

    def __call__(self, spectrum: mx.array, start: int, stop: int, carry: Carry) -> mx.array:
        """For the spectrum's frames from `start` to `stop`."""
        stride, total = self.down.stride, spectrum.shape[1]
        if stride > 1:
            start, stop = start - stride // 2, stop // stride * stride + stride - stride // 2
        piece = spectrum[:, max(start, 0) : stop]
        if start < 0 or stop > total:
            piece = mx.pad(piece, [(0, 0), (max(-start, 0), max(stop - total, 0)), (0, 0)])
        return self.block(self.down(piece), carry)


class Hift:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.name, self.rate = weights.name, config["sample_rate"]
        self.pitch_convs = [Conv1d(conv) for conv in weights / "pitch.convs"]
        self.pitch_out = Linear(weights / "pitch.out")
        self.harmonics = (weights / "mixer").shape()[1]
        self.mixer = Linear(weights / "mixer")
        self.pre, self.post = Conv1d(weights / "pre"), Conv1d(weights / "post")
        strides = [stage["stride"] for stage in config["stages"]]
        self.hop = math.prod(strides) * _STRIDE
        self.stages = [
            (Stage(stage, own, _activation, False), _Tap(stage / "source", own, math.prod(strides[index + 1 :])))
            for index, (stage, own) in enumerate(zip(weights / "stages", config["stages"], strict=True))
        ]
        self.forward_dft, self.inverse_dft = dft_matrices(_FFT)

    @property
    def lookahead(self) -> int:
        """How many frames the output lags the input, rounded up."""
        lag = self.pre.lookahead
        for stage, tap in self.stages:
            lag = max(lag * stage.up.stride + stage.up.trim, tap.block.lookahead)
            lag += max(block.lookahead for block in stage.blocks)
        return math.ceil(((lag + self.post.lookahead) * _STRIDE + _FFT // 2) / self.hop)

    def stream(self, mel: mx.array, key: mx.array, sizes: Iterable[int]) -> Iterator[mx.array]:
        """(1, frames, bands) to chunks of (1, samples). The source is made once, so that chunking cannot change it."""
        phase_key, noise_key = mx.random.split(key)
        offsets = mx.random.uniform(-0.5, 0.5, (self.harmonics,), key=phase_key)
        noise = mx.random.normal((1, mel.shape[1] * self.hop, self.harmonics), key=noise_key)
        pitch = self.pitch(mel)
        spectrum = self.spectrum(self.source(pitch, self.phases(pitch, offsets), noise))
        carry = Carry()
        for span, carry.final in chunk_spans(mel.shape[1], sizes):
            audio = self.decode(mel, spectrum, span, carry)
            mx.eval(audio, carry.held)
            yield audio

    def pitch(self, mel: mx.array) -> mx.array:
        """(1, frames, 1), in hertz."""
        for conv in self.pitch_convs:
            mel = elu(conv(mel))
        return mx.abs(self.pitch_out(mel))

    def phases(self, pitch: mx.array, offsets: mx.array) -> mx.array:
        """(1, frames, harmonics): the cycles, modulo one, before each frame. The fundamental takes no offset.

        The running sum is taken in double precision on the host; in single precision it would drift.
        """
        turns = np.array(pitch).astype(np.float64) * np.arange(1, self.harmonics + 1) * (self.hop / self.rate)
        start = np.array(offsets) * (np.arange(self.harmonics) > 0)
        return mx.array(((turns.cumsum(axis=1) - turns + start) % 1).astype(np.float32))

    def source(self, pitch: mx.array, phases: mx.array, noise: mx.array) -> mx.array:
        """(1, samples), from standard normal `noise` of (1, samples, harmonics)."""
        pitch = pitch[:, :, None]
        steps = np.outer(np.arange(1, self.hop + 1), np.arange(1, self.harmonics + 1)) / self.rate
        turns = pitch * mx.array(steps.astype(np.float32))
        sines = _AMPLITUDE * mx.sin(2 * math.pi * (turns - mx.floor(turns) + phases[:, :, None]))
        noise = noise.reshape(sines.shape)
        mixed = self.mixer(mx.where(pitch > _VOICED_ABOVE, sines + _VOICED_NOISE * noise, _UNVOICED_NOISE * noise))
        return tanh(mixed).reshape(1, -1)

    def spectrum(self, source: mx.array) -> mx.array:
        """The source's centred STFT, with the real parts before the imaginary."""
        half = _FFT // 2
        mirrored = mx.concatenate([source[:, half:0:-1], source, source[:, -2 : -half - 2 : -1]], axis=1)
        return mx.conv1d(mirrored[..., None], self.forward_dft.T[..., None], _STRIDE)

    def decode(self, mel: mx.array, spectrum: mx.array, span: slice, carry: Carry) -> mx.array:
        """The samples that the frames in `span` complete. `mel` and `spectrum` are the whole segment's."""
        per_frame = self.hop // _STRIDE
        start, stop = span.start * per_frame, spectrum.shape[1] if carry.final else span.stop * per_frame
        x = self.pre(mel[:, span], carry)
        for stage, tap in self.stages:
            x = stage.up(stage.activate(x), carry)
            if tap.down.stride == 1:
                x = self._mirror_start(x, carry)
            x = stage.refine(mx.add(*carry.align(tap.name, x, tap(spectrum, start, stop, carry))), carry)
        level, angle = mx.split(self.post(leaky_relu(x, 0.01), carry), 2, axis=-1)
        magnitude, phase = mx.minimum(mx.exp(level), 100), mx.sin(angle)
        frames = mx.concatenate([magnitude * mx.cos(phase), magnitude * mx.sin(phase)], axis=-1) @ self.inverse_dft
        return mx.clip(overlap_add(f"{self.name}.istft", frames, _STRIDE, carry), -_LIMIT, _LIMIT)

    def _mirror_start(self, x: mx.array, carry: Carry) -> mx.array:
        """Repeats the stream's second position before its first, since a centred STFT has one frame more."""
        name = f"{self.name}.start"
        early = carry.held.get(name, x[:, :0])
        if early.shape[1] == 2:
            return x
        x = mx.concatenate([early, x], axis=1) if early.size else x
        carry.held[name] = x[:, :2]
        return mx.concatenate([x[:, 1:2], x], axis=1) if x.shape[1] >= 2 else x[:, :0]
