"""Kaldi's filter bank, which speaker encoders listen through."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mlx_engines.audio.clip import Samples

_RATE, _FRAME, _HOP, _FFT, _BANDS = 16_000, 400, 160, 512, 80


def kaldi_fbank(samples: Samples) -> Samples:
    """(frames, 80) of 16 kHz audio, with Kaldi's defaults and no dither."""
    frames = sliding_window_view(samples.astype(np.float64), _FRAME)[::_HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames = frames - 0.97 * np.hstack([frames[:, :1], frames[:, :-1]])
    power = np.abs(np.fft.rfft(frames * np.hanning(_FRAME) ** 0.85, _FFT)) ** 2
    # Unlike other banks, these triangles are straight on the mel axis.
    edges = np.linspace(np.log1p(20 / 700), np.log1p(_RATE / 2 / 700), _BANDS + 2)
    bins = np.log1p(np.fft.rfftfreq(_FFT, 1 / _RATE) / 700)[:, None]
    bank = (1 - np.abs(bins - edges[1:-1]) / (edges[1] - edges[0])).clip(0)
    energies: Samples = np.log(np.maximum(power @ bank, np.finfo(np.float32).eps)).astype(np.float32)
    return energies
