"""The speaker embedding that conditions T3: an LSTM over overlapping windows of a clip, averaged."""

import mlx.core as mx
import numpy as np
from mlx import nn
from numpy.lib.stride_tricks import sliding_window_view

from mlx_engines.audio.clip import Samples
from mlx_engines.dsp.spectrum import mel_filters, power, stft
from mlx_engines.nn.activations import relu
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.lstm import Lstm
from mlx_engines.nn.norm import unit_length
from mlx_engines.nn.weights import Weights

_RATE, _FFT, _HOP, _BANDS = 16_000, 400, 160, 40
_WINDOW, _STEP = 160, 77  # frames
_COVERAGE = 0.8  # a last window counts if this much of it is real
_TRIM_DB = 20


class VoiceEncoder(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.layers = [Lstm(layer) for layer in weights / "layers"]
        self.out_proj = Linear(weights / "out")

    def __call__(self, x: mx.array) -> mx.array:
        """Windows of mel frames, (batch, frames, bands), to embeddings of unit length."""
        for layer in self.layers:
            x = layer(x)
        return unit_length(relu(self.out_proj(x[:, -1])))

    def embed_clip(self, samples: Samples) -> mx.array:
        """16 kHz audio to (1, width), of unit length."""
        mel = power(stft(mx.array(_trim(samples)), _FFT, _HOP)) @ mx.array(mel_filters(_RATE, _FFT, _BANDS))
        count, rest = divmod(max(mel.shape[0] - _WINDOW + _STEP, 0), _STEP)
        count += count == 0 or rest + _WINDOW - _STEP >= _COVERAGE * _WINDOW
        mel = mx.pad(mel, [(0, _WINDOW), (0, 0)])
        windows = mx.stack([mel[index * _STEP : index * _STEP + _WINDOW] for index in range(count)])
        return unit_length(self(windows).mean(axis=0, keepdims=True))


def _trim(samples: Samples, frame: int = 2048, hop: int = 512) -> Samples:
    """Without the ends that are `_TRIM_DB` under the loudest frame, as `librosa.effects.trim` finds them."""
    energy = sliding_window_view(np.pad(np.square(samples), frame // 2), frame)[::hop].mean(axis=1).clip(1e-10)
    loud = np.flatnonzero(energy > energy.max() / 10 ** (_TRIM_DB / 10))
    return samples[loud[0] * hop : (loud[-1] + 1) * hop]
