"""What SoVITS takes from a reference clip: the vector of its voice, and its mel spectrogram."""

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.dsp.kaldi import kaldi_fbank
from mlx_engines.dsp.sinc import resample_as_torchaudio
from mlx_engines.dsp.spectrum import mel_filters, power, stft
from mlx_engines.models.gpt_sovits.config import SpectrumConfig
from mlx_engines.networks.speaker.eres2net import ERes2NetV2
from mlx_engines.nn.activations import mish
from mlx_engines.nn.attention import Attention
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.weights import Weights

_HEADS = 2
_SPEAKER_RATE = 16_000
_MEL_BANDS = 100


class StyleEncoder(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.spectral = [Linear(layer) for layer in weights / "spectral"]
        self.temporal = [Conv1d(layer) for layer in weights / "temporal"]
        # Upstream scales the scores by the whole width, not a head's.
        self.attention = Attention(weights, _HEADS, scale=weights.shape("qkv.weight")[1] ** -0.5, output="attended")
        self.out_proj = Linear(weights / "out")

    def __call__(self, spectrum: mx.array) -> mx.array:
        """(batch, frames, bins) to (batch, 1, width). Only v1 uses the highest bins."""
        x = spectrum[..., : self.spectral[0].input_dims]
        for layer in self.spectral:
            x = mish(layer(x))
        for conv in self.temporal:
            signal, gate = mx.split(conv(x), 2, axis=-1)
            x = x + signal * mx.sigmoid(gate)
        return self.out_proj((x + self.attention(x)).mean(axis=1, keepdims=True))


class VoiceEncoder(nn.Module):
    """The style of a clip, and in the Pro versions a speaker-verification model's embedding too."""

    def __init__(self, weights: Weights, config: SpectrumConfig) -> None:
        super().__init__()
        self.config = config
        self.style = StyleEncoder(weights / "style")
        self.width = self.style.out_proj.output_dims
        self.speaker = ERes2NetV2(weights / "speaker") if "speaker" in weights else None
        if self.speaker is not None:
            self.speaker_proj = Linear(weights / "style.speaker")
            self.prelu_slopes = weights.array("style.slopes")

    def encode(self, clip: Audio) -> mx.array:
        samples = resample_as_torchaudio(clip, self.config.rate)
        samples = samples / np.abs(samples).max().clip(1, 2)
        voice = self.style(magnitudes(samples, self.config.frame, self.config.hop))
        if self.speaker is None:
            return voice
        fbank = kaldi_fbank(resample_as_torchaudio(Audio(samples, self.config.rate), _SPEAKER_RATE))
        voice = voice + self.speaker_proj(self.speaker(mx.array(fbank)[None]))
        return mx.where(voice < 0, voice * self.prelu_slopes, voice)


def magnitudes(samples: Samples, frame: int, hop: int) -> mx.array:
    return mx.sqrt(power(stft(mx.array(samples)[None], frame, hop, padding=(frame - hop) // 2)) + 1e-8)


def log_mel(clip: Audio, config: SpectrumConfig) -> mx.array:
    """(1, frames, 100)."""
    spectrum = magnitudes(resample_as_torchaudio(clip, config.rate), config.frame, config.hop)
    return mx.log(mx.maximum(spectrum @ mx.array(mel_filters(config.rate, config.frame, _MEL_BANDS)), 1e-5))
