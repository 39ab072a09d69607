"""From a recording to the mel frames that the model continues or fills in."""

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.dsp.sinc import resample_as_torchaudio
from mlx_engines.dsp.spectrum import exact_magnitudes, mel_filters
from mlx_engines.models.f5_tts.config import Config

_TARGET_RMS = 0.1
_MEL_FLOOR = 1e-5
_SILENCE = 10 ** (-42 / 20)
_FAINT = 10 ** (-30 / 20)  # a clip that stays under this has whole syllables under `_SILENCE`
_BELOW_LOUDEST = 10 ** (-30 / 20)  # silence, in such a clip
_BLOCK_SECONDS = 0.01
_PAUSE_SECONDS = 0.05


def with_pause(clip: Audio) -> Audio:
    """Without its silent ends, which would count as speech in the estimate of its pace, and then with a short pause.

    The pause is longer than half a window, so the clip's last frame, which opens the output, holds none of its sound.
    """
    block = round(_BLOCK_SECONDS * clip.sample_rate)
    leading = _block_levels(clip.samples, block)
    threshold = _SILENCE if leading.max() >= _FAINT else leading.max() * _BELOW_LOUDEST
    samples = clip.samples[np.argmax(leading >= threshold) * block :]
    samples = samples[: len(samples) - np.argmax(_block_levels(samples[::-1], block) >= threshold) * block]
    return Audio(np.pad(samples, (0, round(_PAUSE_SECONDS * clip.sample_rate))), clip.sample_rate)


def _block_levels(samples: Samples, block: int) -> np.ndarray:
    blocks = np.pad(samples, (0, -len(samples) % block)).reshape(-1, block)
    return np.asarray(np.sqrt(np.square(blocks).mean(axis=1)))


def level(audio: Audio) -> float:
    """A quiet recording is divided by this for the model, and what the model makes is multiplied by it."""
    return min(1.0, float(np.sqrt(np.square(audio.samples, dtype=np.float64).mean())) / _TARGET_RMS)


def log_mel(audio: Audio, config: Config, bands: int) -> mx.array:
    """(1, frames, bands) of the recording at the model's level. Frames are centred: there is one more than hops."""
    samples = resample_as_torchaudio(Audio(audio.samples / level(audio), audio.sample_rate), config.sample_rate)
    magnitudes = mx.array(exact_magnitudes(samples, config.n_fft, config.hop_length))[None]
    filters = mel_filters(config.sample_rate, config.n_fft, bands, scale="htk", equal_area=False)
    return mx.log(mx.maximum(magnitudes @ mx.array(filters), _MEL_FLOOR))
