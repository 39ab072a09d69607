"""torchaudio's default resampler. Encoders that were trained behind it can tell it from a better one."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.audio.reader import resample

_CROSSINGS = 6
_ROLLOFF = 0.99


def sinc_resample(samples: Samples, old_rate: int, new_rate: int, *, float32_phases: bool = False) -> Samples:
    """For rates in a simple ratio: there is one filter for each sample of their common period.

    torchaudio's `transforms.Resample` rounds each filter's phase to float32, which shows in a mel's weak bands.
    """
    if old_rate == new_rate:
        return samples
    old, new = (rate // math.gcd(old_rate, new_rate) for rate in (old_rate, new_rate))
    cutoff = min(old, new) * _ROLLOFF
    reach = math.ceil(_CROSSINGS * old / cutoff)
    phases = (np.arange(new) / new).astype(np.float32) if float32_phases else np.arange(new) / new
    offsets = np.arange(-reach, reach + old)[:, None] / old - phases
    crossings = (offsets * cutoff).clip(-_CROSSINGS, _CROSSINGS)
    filters = np.sinc(crossings) * np.cos(crossings * np.pi / (2 * _CROSSINGS)) ** 2 * cutoff / old
    periods = sliding_window_view(np.pad(samples, (reach, reach + old)), len(filters))[::old]
    resampled: Samples = (periods @ filters).astype(np.float32).reshape(-1)
    return resampled[: math.ceil(len(samples) * new / old)]


def resample_as_torchaudio(clip: Audio, rate: int, *, float32_phases: bool = False) -> Samples:
    """`sinc_resample`, unless the rates are so odd that its filters would take gigabytes."""
    if math.lcm(clip.sample_rate, rate) // math.gcd(clip.sample_rate, rate) > 1_000_000:
        return resample(clip, rate).samples
    return sinc_resample(clip.samples, clip.sample_rate, rate, float32_phases=float32_phases)
