"""What is done to a clip before it is encoded, and to speech after it is decoded."""

import numpy as np

from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.dsp.sinc import resample_as_torchaudio
from mlx_engines.models.omnivoice.silence import in_16_bits, without_silences

_CLIP_RMS = 0.1  # a quieter clip is raised to this, and its speech lowered again
_PEAK = 0.5  # of a voice without a clip
_TRAINING_PEAK = 0.9
_FADE = 0.1  # seconds


def prepared(clip: Audio, rate: int, hop: int) -> tuple[Samples, float]:
    """A whole number of frames' samples, and the gain that takes speech back to the clip's level."""
    samples = resample_as_torchaudio(clip, rate)
    rms = float(np.sqrt(np.mean(np.square(samples))))
    if rms < _CLIP_RMS:
        samples = samples * _CLIP_RMS / rms
    samples = without_silences(in_16_bits(samples), rate, pause=200, before=100, after=200)
    return samples[: len(samples) // hop * hop], min(1, rms / _CLIP_RMS)


def for_training(clip: Audio, rate: int, hop: int) -> Samples:
    """A whole number of frames' samples, at the level that upstream trains on."""
    samples = resample_as_torchaudio(clip, rate)
    return samples[: len(samples) // hop * hop] / (float(np.abs(samples).max()) + 1e-7) * _TRAINING_PEAK


def trimmed(speech: Samples, rate: int) -> Samples:
    return without_silences(speech, rate, pause=500, before=100, after=100)


def peak_gain(speech: Samples) -> float:
    return _PEAK / max(float(np.abs(speech).max()), 1e-6)


def faded(speech: Samples, rate: int) -> Samples:
    length = min(int(_FADE * rate), len(speech) // 2)
    ramp = np.linspace(0, 1, length, dtype=np.float32)
    envelope: Samples = np.concatenate([ramp, np.ones(len(speech) - 2 * length, np.float32), ramp[::-1]])
    return speech * envelope
