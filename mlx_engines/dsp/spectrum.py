"""Short-time spectra and mel filter banks. Spectra are (..., frames, bins)."""

import functools
from typing import Literal

import mlx.core as mx
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mlx_engines.audio.clip import Samples

WHISPER_RATE = 16_000
WHISPER_HOP = 160
_WHISPER_FRAME = 400

MelScale = Literal["slaney", "htk"]


def hann(length: int, *, periodic: bool = True) -> Samples:
    """Periodic is torch's default, and librosa's."""
    return np.hanning(length + periodic)[:length].astype(np.float32)


def stft(
    x: mx.array,
    size: int,
    hop: int,
    *,
    window: np.ndarray | None = None,
    padding: int | tuple[int, int] | None = None,
    pad_mode: Literal["reflect", "constant"] = "reflect",
) -> mx.array:
    """The complex spectrum of (..., time), as `torch.stft` has it but with frames before bins.

    `padding` is half of `size` by default, which centres the frames; 0 is torch's `center=False`.
    `window` is Hann by default, and one shorter than `size` is centred in its frame.
    """
    padding = size // 2 if padding is None else padding
    sides = (padding, padding) if isinstance(padding, int) else padding
    if pad_mode == "constant":
        x = mx.pad(x, [(0, 0)] * (x.ndim - 1) + [sides])
    elif any(sides):
        x = mx.take(x, mx.array(np.pad(np.arange(x.shape[-1], dtype=np.int32), sides, mode="reflect")), axis=-1)
    count = (x.shape[-1] - size) // hop + 1
    if count < 1:
        return mx.zeros((*x.shape[:-1], 0, size // 2 + 1), mx.complex64)
    window = hann(size) if window is None else window
    spare = size - len(window)
    taper = mx.array(np.pad(window, (spare // 2, spare - spare // 2)).astype(np.float32))
    rows = x.reshape(-1, x.shape[-1])
    frames = mx.as_strided(rows, (rows.shape[0], count, size), (x.shape[-1], hop, 1))
    return mx.fft.rfft(frames * taper).reshape(*x.shape[:-1], count, -1)


def exact_magnitudes(samples: Samples, size: int, hop: int) -> Samples:
    """`abs(stft(...))` on the host in float64, since a logarithm shows float32's rounding in weak bands."""
    frames = sliding_window_view(np.pad(samples, size // 2, mode="reflect"), size)[::hop]
    return np.abs(np.fft.rfft(frames * np.hanning(size + 1)[:size])).astype(np.float32)


def power(spectrum: mx.array) -> mx.array:
    return mx.square(mx.real(spectrum)) + mx.square(mx.imag(spectrum))


@functools.cache
def mel_filters(
    rate: int,
    size: int,
    bands: int,
    low: float = 0.0,
    high: float | None = None,
    *,
    scale: MelScale = "slaney",
    equal_area: bool = True,
) -> Samples:
    """(bins, bands), for `spectrum @ mx.array(filters)`.

    The defaults are librosa's; torchaudio's are `scale="htk", equal_area=False`.
    """
    ends = _to_mel(np.array([low, rate / 2 if high is None else high]), scale)
    edges = _to_hertz(np.linspace(ends[0], ends[1], bands + 2), scale)
    bins = np.fft.rfftfreq(size, 1 / rate)[:, None]
    left, centre, right = edges[:-2], edges[1:-1], edges[2:]
    triangles = np.minimum((bins - left) / (centre - left), (right - bins) / (right - centre)).clip(0)
    filters: Samples = (triangles * 2 / (right - left) if equal_area else triangles).astype(np.float32)
    filters.flags.writeable = False
    return filters


# Slaney's scale is linear up to 1 kHz, which is 15 mels, and then takes 27 mels for each factor of 6.4.
def _to_mel(hertz: np.ndarray, scale: MelScale) -> np.ndarray:
    if scale == "htk":
        return np.asarray(2595 * np.log10(1 + hertz / 700))
    return np.asarray(np.minimum(hertz, 1000) * 0.015 + 27 * np.log(np.maximum(hertz, 1000) / 1000) / np.log(6.4))


def _to_hertz(mels: np.ndarray, scale: MelScale) -> np.ndarray:
    if scale == "htk":
        return np.asarray(700 * (10 ** (mels / 2595) - 1))
    return np.asarray(np.where(mels < 15, mels / 0.015, 1000 * 6.4 ** ((mels - 15) / 27)))


def whisper_log_mel(x: mx.array, bands: int) -> mx.array:
    """(..., time) at 16 kHz to (..., time // 160, bands), floored at 80 dB under each clip's peak."""
    spectrum = power(stft(x, _WHISPER_FRAME, WHISPER_HOP)[..., :-1, :])
    level = mx.log10(mx.maximum(spectrum @ mx.array(mel_filters(WHISPER_RATE, _WHISPER_FRAME, bands)), 1e-10))
    return (mx.maximum(level, level.max(axis=(-2, -1), keepdims=True) - 8) + 4) / 4
