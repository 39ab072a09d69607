"""The vocoder's excitation: harmonics of the predicted pitch, as a spectrum."""

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.dsp.harmonics import Harmonics
from mlx_engines.dsp.istft import dft_matrices
from mlx_engines.nn.activations import tanh
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.weights import Weights


class HarmonicSource(nn.Module):
    """It works in float32. The rows of a batch must be equally long."""

    def __init__(self, weights: Weights, rate: int, samples_in_a_step: int, fft_size: int, hop: int) -> None:
        super().__init__()
        self.mixer = Linear(weights / "mixer")
        self.harmonics = Harmonics(self.mixer.input_dims, samples_in_a_step, rate)
        self.fft_size, self.hop = fft_size, hop
        self._dft = dft_matrices(fft_size)[0]

    def excitation(self, pitch: mx.array, key: mx.array) -> mx.array:
        """The `spectrum` for a pitch of (batch, steps, 1)."""
        noise = mx.random.normal((len(pitch), pitch.shape[1] * self.harmonics.hop, self.harmonics.count), key=key)
        return self.spectrum(self.samples(pitch, self.phases(pitch), noise))

    def phases(self, pitch: mx.array) -> mx.array:
        return self.harmonics.advance(pitch, np.zeros(1))[0]

    def samples(self, pitch: mx.array, phases: mx.array, noise: mx.array) -> mx.array:
        edge = mx.zeros_like(pitch[:, :1])
        follows = mx.concatenate([edge, mx.ones_like(pitch[:, 1:])], axis=1)
        after = mx.concatenate([pitch[:, 1:], edge], axis=1)
        turns = self.harmonics.interpolated_turns(pitch, follows, after)
        # Upstream takes a negative pitch modulo the sample rate, which inverts the half step that leads up to it.
        is_late = np.arange(self.harmonics.hop)[:, None] >= self.harmonics.hop / 2
        turns = turns + mx.where(after[:, :, None] < 0, mx.array(0.5 * is_late, mx.float32), 0)
        return tanh(self.mixer(self.harmonics.waves(pitch, phases, turns, noise))).flatten(1)

    def spectrum(self, samples: mx.array) -> mx.array:
        """The centred STFT's magnitudes, then its angles."""
        half = self.fft_size // 2
        mirrored = mx.concatenate([samples[:, half:0:-1], samples, samples[:, -2 : -half - 2 : -1]], axis=1)
        real, imaginary = mx.split(mx.conv1d(mirrored[..., None], self._dft.T[..., None], self.hop), 2, axis=-1)
        # The mirrored first frame and the two outer bins are real. Rounding must not choose between pi and -pi there.
        is_real = (mx.arange(real.shape[1]) == 0)[:, None] | (mx.arange(half + 1) % half == 0)
        imaginary = mx.where(is_real, 0, imaginary)
        return mx.concatenate([mx.sqrt(real * real + imaginary * imaginary), mx.arctan2(imaginary, real)], axis=-1)
