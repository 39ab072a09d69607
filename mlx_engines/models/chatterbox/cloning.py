"""From a clip to the five arrays that stand for its voice."""

import math

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.audio.reader import resample
from mlx_engines.dsp.kaldi import kaldi_fbank
from mlx_engines.dsp.loudness import at_loudness
from mlx_engines.dsp.matcha import MelConfig, matcha_log_mel
from mlx_engines.dsp.sinc import sinc_resample
from mlx_engines.models.chatterbox.config import Config
from mlx_engines.models.chatterbox.voice_encoder import VoiceEncoder
from mlx_engines.networks.s3.tokenizer import S3Tokenizer
from mlx_engines.networks.speaker.campplus import CamPlusPlus
from mlx_engines.nn.weights import Weights

RATE, _ENCODER_RATE = 24_000, 16_000
BANDS, _FFT, _HOP = 80, 1920, 480
_FLOW_PROMPT_SECONDS = 10


class Cloner(nn.Module):
    def __init__(self, weights: Weights, config: Config) -> None:
        super().__init__()
        self.voice_encoder = VoiceEncoder(weights / "voice_encoder")
        self.speaker_encoder = CamPlusPlus(weights / "speaker_encoder")
        self.tokenizer = S3Tokenizer(weights / "speech_tokenizer")
        self.prompt_seconds = config.prompt_seconds
        self.lufs = config.lufs

    def clone(self, audio: Audio) -> dict[str, mx.array]:
        wide = _resample(audio, RATE)
        if self.lufs is not None:
            wide = at_loudness(wide, RATE, self.lufs)
        # Upstream reaches 16 kHz twice, with two resamplers, and each encoder gets the one that it was trained on.
        narrow = _resample(Audio(wide, RATE), _ENCODER_RATE)
        wide = wide[: _FLOW_PROMPT_SECONDS * RATE]
        rough = sinc_resample(wide, RATE, _ENCODER_RATE)
        mel = log_mel(mx.array(wide)[None])
        return {
            "speaker": self.voice_encoder.embed_clip(narrow),
            "prompt": self._tokens(narrow[: self.prompt_seconds * _ENCODER_RATE]),
            "flow_speaker": self.speaker_encoder(mx.array(kaldi_fbank(rough))[None]),
            "flow_prompt": self._tokens(rough)[:, : mel.shape[1] // 2],
            "flow_mel": mel,
        }

    def _tokens(self, samples: Samples) -> mx.array:
        return self.tokenizer.tokenize(mx.array(samples)[None])


def log_mel(x: mx.array) -> mx.array:
    """(batch, samples) at 24 kHz to the flow's own mel, at 50 frames a second."""
    return matcha_log_mel(x, MelConfig(RATE, _FFT, _HOP, BANDS, fmax=8000))


def _resample(audio: Audio, rate: int) -> Samples:
    """With librosa's length, which rounds up."""
    length = math.ceil(len(audio.samples) * (rate / audio.sample_rate))
    samples = resample(audio, rate).samples[:length]
    return np.pad(samples, (0, length - len(samples)))
