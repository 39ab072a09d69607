"""Shortening silences, in a clip and in speech, where upstream's pydub would: on milliseconds, by 16-bit levels."""

import numpy as np

from mlx_engines.audio.clip import Samples

_FULL_SCALE = 32768
_QUIET = 104  # -50 dBFS, rounded up, since pydub rounds a level down
_STEP = 10  # milliseconds


def in_16_bits(samples: Samples) -> Samples:
    whole: Samples = np.trunc(samples * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1) / _FULL_SCALE
    return whole


def without_silences(samples: Samples, rate: int, *, pause: int, before: int, after: int) -> Samples:
    """A silence keeps `pause` ms on each side, and the ends keep `before` and `after`. All silence gives nothing."""
    samples = _trimmed(_shortened(samples, rate, pause), rate, before)
    return _trimmed(samples[::-1], rate, after)[::-1].copy()


def _shortened(samples: Samples, rate: int, pause: int) -> Samples:
    samples, edges = _on_milliseconds(samples, rate)
    length = len(edges) - 1
    if length < pause:
        return samples
    starts = np.append(np.arange(0, length - pause, _STEP), length - pause)
    quiet = starts[_is_quiet(samples, edges[starts], edges[starts + pause])]
    kept = np.ones(len(samples), bool)
    for run in np.split(quiet, np.flatnonzero(np.diff(quiet) > pause) + 1) if len(quiet) else ():
        start, end = run[0], run[-1] + pause
        kept[edges[start + pause if start else 0] : edges[end - pause if end < length else length]] = False
    return samples[kept]


def _trimmed(samples: Samples, rate: int, margin: int) -> Samples:
    samples, edges = _on_milliseconds(samples, rate)
    length = len(edges) - 1
    starts = np.arange(0, length, _STEP)
    loud = starts[~_is_quiet(samples, edges[starts], edges[np.minimum(starts + _STEP, length)])]
    return samples[edges[max(0, (loud[0] if len(loud) else length) - margin)] :]


def _on_milliseconds(samples: Samples, rate: int) -> tuple[Samples, np.ndarray]:
    """Cut or padded to a whole number of them, and the sample at which each begins."""
    edges = np.arange(round(1000 * (len(samples) / rate)) + 1) * rate // 1000
    return np.pad(samples, (0, max(0, edges[-1] - len(samples))))[: edges[-1]], edges


def _is_quiet(samples: Samples, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    energy = np.append(0, np.square((in_16_bits(samples) * _FULL_SCALE).astype(np.int64)).cumsum())
    return np.asarray(energy[ends] - energy[starts] < _QUIET**2 * (ends - starts))
