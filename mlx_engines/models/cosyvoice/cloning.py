"""From a clip to its speech tokens, prompt mel and speaker vector, and from a recording to its tokens."""

from collections.abc import Iterator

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
_CONTEXT_SECONDS = 2  # at each end of a window that has a neighbour; the neighbour gives these tokens
_FRAMES_PER_TOKEN = 2  # in versions 2 and 3


class Cloner(nn.Module):
    def __init__(self, weights: Weights, mel_config: MelConfig) -> None:
        super().__init__()
        self.speaker_encoder = CamPlusPlus(weights / "speaker_encoder")
        self.tokenizer = S3Tokenizer(weights / "speech_tokenizer")
        self.mel_config = mel_config

    def clone(self, audio: Audio, *, trim: bool = True) -> dict[str, mx.array]:
        """`tokens` (1, tokens), `mel` (1, frames, bands) and `speaker` (1, width).

        Where a token is two mel frames, `trim` cuts both to that ratio. Upstream does so except in voice conversion.
        """
        _check_min_duration(audio)
        if audio.duration > MAX_SECONDS:
            raise InputError(
                f"the clip lasts {audio.duration:.1f} s, and CosyVoice clones from {MAX_SECONDS} s at most"
            )
        config = self.mel_config
        samples = _resample(audio, WHISPER_RATE)
        tokens = self.tokenizer.tokenize(mx.array(samples)[None])
        # Upstream has used 24 kHz here for every version since December 2025, which slows version 1's prompt by 8%.
        mel = matcha_log_mel(mx.array(_resample(audio, config.sample_rate))[None], config)
        if trim and config.sample_rate == _FRAMES_PER_TOKEN * self.tokenizer.rate * config.hop_size:
            count = min(tokens.shape[1], mel.shape[1] // _FRAMES_PER_TOKEN)
            tokens = tokens[:, :count]
            mel = mel[:, : count * _FRAMES_PER_TOKEN]
        return {"tokens": tokens, "mel": mel, "speaker": self.speaker_encoder(mx.array(kaldi_fbank(samples))[None])}

    def tokenize(self, audio: Audio) -> Iterator[mx.array]:
        """The tokens of a recording of any length, as one (1, tokens) array for each window of 30 s."""
        _check_min_duration(audio)
        rate, context = audio.sample_rate, _CONTEXT_SECONDS * self.tokenizer.rate
        window, overlap = MAX_SECONDS * rate, 2 * _CONTEXT_SECONDS * rate
        starts = range(0, max(1, len(audio.samples) - overlap), window - overlap)
        for start in starts:
            samples = _resample(Audio(audio.samples[start : start + window], rate), WHISPER_RATE)
            tokens = self.tokenizer.tokenize(mx.array(samples)[None])
            tokens = tokens[:, context if start else 0 : None if start == starts[-1] else -context]
            mx.eval(tokens)
            yield tokens


def _resample(audio: Audio, rate: int) -> Samples:
    return resample_as_torchaudio(audio, rate, float32_phases=True)


def _check_min_duration(audio: Audio) -> None:
    if audio.duration < MIN_SECONDS:
        raise InputError(f"the audio lasts {audio.duration:.2f} s, and CosyVoice needs {MIN_SECONDS} s at least")
