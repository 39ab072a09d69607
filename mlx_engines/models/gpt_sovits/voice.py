"""What SoVITS hears in a reference clip: the vector of its voice, and its mel spectrogram."""

import math
from collections.abc import Mapping
from typing import Any

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.audio.reader import resample
from mlx_engines.dsp.kaldi import kaldi_fbank
from mlx_engines.dsp.sinc import sinc_resample
from mlx_engines.dsp.spectrum import mel_filters, power, stft
from mlx_engines.networks.speaker.eres2net import ERes2NetV2
from mlx_engines.nn.activations import mish
from mlx_engines.nn.attention import attend
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.layers import Linear
from mlx_engines.nn.weights import Weights

_HEADS = 2
_SPEAKER_RATE = 16_000
_MEL_RATE, _MEL_FRAME, _MEL_HOP, _MEL_BANDS = 32_000, 1280, 320, 100


class StyleEncoder:
    def __init__(self, weights: Weights) -> None:
        self.bins, self.width = weights.shape("spectral.0.weight")[1], weights.shape("out.weight")[0]
        self.spectral = [Linear(layer) for layer in weights / "spectral"]
        self.temporal = [Conv1d(layer) for layer in weights / "temporal"]
        self.qkv, self.attended, self.out = (Linear(weights / name) for name in ("qkv", "attended", "out"))

    def __call__(self, spectrum: mx.array) -> mx.array:
        """(1, frames, bins) to (1, 1, width). The highest bins are not used."""
        x = spectrum[..., : self.bins]
        for layer in self.spectral:
            x = mish(layer(x))
        for conv in self.temporal:
            signal, gate = mx.split(conv(x), 2, axis=-1)
            x = x + signal * mx.sigmoid(gate)
        query, key, value = mx.split(self.qkv(x), 3, axis=-1)
        # Upstream scales the scores by the whole width, not a head's.
        x = x + self.attended(attend(query * _HEADS**-0.5, key, value, _HEADS))
        return self.out(x.mean(axis=1, keepdims=True))


class VoiceEncoder:
    """The style of a clip, and in the Pro versions a speaker-verification model's view of it too."""

    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.rate, self.frame, self.hop = config["rate"], config["frame"], config["hop"]
        self.style = StyleEncoder(weights / "style")
        self.speaker = ERes2NetV2(weights / "speaker") if "speaker" in weights else None
        if self.speaker:
            self.from_speaker, self.slopes = Linear(weights / "style.speaker"), weights.array("style.slopes")

    def __call__(self, clip: Audio) -> mx.array:
        samples = _resampled(clip, self.rate)
        samples = samples / np.abs(samples).max().clip(1, 2)
        voice = self.style(magnitudes(samples, self.frame, self.hop))
        if self.speaker is None:
            return voice
        fbank = kaldi_fbank(_resampled(Audio(samples, self.rate), _SPEAKER_RATE))
        voice = voice + self.from_speaker(self.speaker(mx.array(fbank)[None]))
        return mx.where(voice < 0, voice * self.slopes, voice)


def magnitudes(samples: Samples, frame: int, hop: int) -> mx.array:
    return mx.sqrt(power(stft(mx.array(samples)[None], frame, hop, padding=(frame - hop) // 2)) + 1e-8)


def log_mel(clip: Audio) -> mx.array:
    """(1, frames, 100), at 100 frames a second."""
    spectrum = magnitudes(_resampled(clip, _MEL_RATE), _MEL_FRAME, _MEL_HOP)
    return mx.log(mx.maximum(spectrum @ mx.array(mel_filters(_MEL_RATE, _MEL_FRAME, _MEL_BANDS)), 1e-5))


def _resampled(clip: Audio, rate: int) -> Samples:
    """With upstream's resampler, unless the rates are so odd that its filters would take gigabytes."""
    if math.lcm(clip.sample_rate, rate) // math.gcd(clip.sample_rate, rate) > 1_000_000:
        return resample(clip, rate).samples
    return sinc_resample(clip.samples, clip.sample_rate, rate)
