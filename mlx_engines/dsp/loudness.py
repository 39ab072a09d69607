"""Integrated loudness after ITU-R BS.1770, with the K-weighting that pyloudnorm uses."""

import numpy as np

from mlx_engines.audio.clip import Samples

_BLOCK, _STEP = 0.4, 0.1  # seconds
_OFFSET, _ABSOLUTE_GATE = -0.691, -70


def at_loudness(samples: Samples, rate: int, lufs: float) -> Samples:
    """Audio too quiet to measure is left as it is."""
    size = len(samples) + rate  # room for the filters to ring out
    weighted = np.fft.irfft(np.fft.rfft(samples.astype(np.float64), size) * _k_weighting(size, rate), size)
    squares = np.square(weighted[: len(samples)])
    count = round((len(samples) / rate - _BLOCK) / _STEP) + 1
    starts, block = np.arange(count) * round(_STEP * rate), round(_BLOCK * rate)
    energies = np.array([squares[start : start + block].sum() / block for start in starts])
    audible = energies[energies > 10 ** ((_ABSOLUTE_GATE - _OFFSET) / 10)]
    if not audible.size:
        return samples
    loudness = _OFFSET + 10 * np.log10(audible[audible > audible.mean() / 10].mean())
    return samples * np.float32(10 ** ((lufs - loudness) / 20))


def _k_weighting(size: int, rate: int) -> np.ndarray:
    """A 4 dB shelf at 1.5 kHz and a high-pass at 38 Hz: analogue prototypes under the bilinear transform."""
    warped = 1j * np.tan(np.pi * np.fft.rfftfreq(size))
    shelf, low = (warped / np.tan(np.pi * corner / rate) for corner in (1500, 38))
    gain = 10 ** (4 / 40)
    slope = np.sqrt(2 * gain) * shelf
    response: np.ndarray = gain * (gain * shelf**2 + slope + 1) / (shelf**2 + slope + gain) * (low / (low + 1)) ** 2
    return response
