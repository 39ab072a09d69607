"""From a clip to its speech tokens, prompt mel and speaker vector, and from a recording to its tokens."""

import mlx.core as mx
from mlx import nn

from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.dsp.kaldi import kaldi_fbank
from mlx_engines.dsp.matcha import MelConfig as MelConfig
from mlx_engines.dsp.matcha import matcha_log_mel
from mlx_engines.dsp.sinc import resample_as_torchaudio
from mlx_engines.dsp.spectrum import WHISPER_RATE
from mlx_engines.errors import InputError
from mlx_engines.networks.s3.tokenizer import S3Tokenizer
from mlx_engines.networks.speaker.campplus import CamPlusPlus
from mlx_engines.nn.weights import Weights

MIN_SECONDS = 0.1
MAX_SECONDS = 30  # what the tokenizer takes at once
_FRAMES_PER_TOKEN = 2  # in versions 2 and 3


class Cloner(nn.Module):
    def __init__(self, weights: Weights, mel_config: MelConfig) -> None:
        super().__init__()
        self.speaker_encoder = CamPlusPlus(weights / "speaker_encoder")
        self.tokenizer = S3Tokenizer(weights / "speech_tokenizer")
        self.mel_config = mel_config

    def clone(self, audio: Audio) -> dict[str, mx.array]:
        """`tokens` (1, tokens), `mel` (1, frames, bands) and `speaker` (1, width)."""
        config, tokens = self.mel_config, self.tokenize(audio)
        # Upstream has used 24 kHz here for every version since December 2025, which slows version 1's prompt by 8%.
        mel = matcha_log_mel(mx.array(_resample(audio, config.sample_rate))[None], config)
        if config.sample_rate == _FRAMES_PER_TOKEN * self.tokenizer.rate * config.hop_size:
            count = min(tokens.shape[1], mel.shape[1] // _FRAMES_PER_TOKEN)
            tokens = tokens[:, :count]
            mel = mel[:, : count * _FRAMES_PER_TOKEN]
        bank = kaldi_fbank(_resample(audio, WHISPER_RATE))
        return {"tokens": tokens, "mel": mel, "speaker": self.speaker_encoder(mx.array(bank)[None])}

    def tokenize(self, audio: Audio) -> mx.array:
        """(1, tokens)."""
        if not MIN_SECONDS <= audio.duration <= MAX_SECONDS:
            raise InputError(
                f"the audio lasts {audio.duration:.2f} s; CosyVoice takes {MIN_SECONDS} s at least, "
                f"and {MAX_SECONDS} s at most"
            )
        return self.tokenizer.tokenize(mx.array(_resample(audio, WHISPER_RATE))[None])


def _resample(audio: Audio, rate: int) -> Samples:
    return resample_as_torchaudio(audio, rate, float32_phases=True)
