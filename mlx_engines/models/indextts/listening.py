"""What each version takes from a clip, by way of the same resamplers as upstream."""

import math

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.audio.reader import resample
from mlx_engines.dsp.kaldi import kaldi_fbank
from mlx_engines.dsp.matcha import MelConfig, matcha_log_mel
from mlx_engines.dsp.sinc import resample_as_torchaudio
from mlx_engines.dsp.spectrum import exact_magnitudes, mel_filters
from mlx_engines.errors import InputError
from mlx_engines.networks import w2v_bert
from mlx_engines.networks.speaker.campplus import CamPlusPlus
from mlx_engines.networks.speaker.ecapa import Ecapa
from mlx_engines.nn.weights import Weights

MIN_SECONDS = 0.1
_ECAPA_DILATIONS = (1, 2, 3, 4, 1)
_MEL_FLOOR = 1e-7


class MelListener(nn.Module):
    """Version 1.5's."""

    max_seconds = 50

    def __init__(self, weights: Weights, mel: MelConfig) -> None:
        super().__init__()
        self.speaker_encoder = Ecapa(weights / "speaker_encoder", _ECAPA_DILATIONS)
        self.mel = mel

    def listen(self, audio: Audio) -> dict[str, mx.array]:
        rate = self.mel.sample_rate
        samples = resample_as_torchaudio(_opening(audio, self.max_seconds), rate, float32_phases=True)
        magnitudes = mx.array(exact_magnitudes(samples[: self.max_seconds * rate], self.mel.n_fft, self.mel.hop_size))
        filters = mel_filters(rate, self.mel.n_fft, self.mel.num_mels, scale="htk", equal_area=False)
        mel = mx.log(mx.maximum(magnitudes @ mx.array(filters), _MEL_FLOOR))[None]
        return {"mel": mel, "speaker": self.speaker_encoder(mel)}


class SemanticListener(nn.Module):
    """That of versions 2 and 2.5."""

    max_seconds = 15

    def __init__(self, weights: Weights, mel: MelConfig, config: w2v_bert.W2vBertConfig) -> None:
        super().__init__()
        self.speaker_encoder = CamPlusPlus(weights / "speaker_encoder")
        self.w2v_bert = w2v_bert.W2vBert(weights / "w2v_bert", config)
        self.mean = weights.array("w2v_bert.mean")
        self.deviation = weights.array("w2v_bert.deviation")
        self.mel = mel

    def listen(self, audio: Audio) -> dict[str, mx.array]:
        clip = Audio(self._as_librosa(audio, self.mel.sample_rate), self.mel.sample_rate)
        narrow = resample_as_torchaudio(clip, w2v_bert.RATE, float32_phases=True)
        return {
            "features": self.features(narrow),
            "style": self.speaker_encoder(mx.array(kaldi_fbank(narrow))[None]),
            "mel": matcha_log_mel(mx.array(clip.samples)[None], self.mel),
        }

    def emotion_features(self, audio: Audio) -> mx.array:
        return self.features(self._as_librosa(audio, w2v_bert.RATE))

    def features(self, samples: Samples) -> mx.array:
        return (self.w2v_bert(*w2v_bert.input_features(samples)) - self.mean) / self.deviation

    def _as_librosa(self, audio: Audio, rate: int) -> Samples:
        """`librosa.load` rounds the length up, where soxr rounds it to the nearest."""
        audio = _opening(audio, self.max_seconds)
        length = min(math.ceil(len(audio.samples) * (rate / audio.sample_rate)), self.max_seconds * rate)
        samples = resample(audio, rate).samples[:length]
        return np.pad(samples, (0, length - len(samples)))


def _opening(audio: Audio, seconds: int) -> Audio:
    """With a second to spare, so that a resampler does not see the cut."""
    if audio.duration < MIN_SECONDS:
        raise InputError(f"the clip lasts {audio.duration:.2f} s; IndexTTS takes {MIN_SECONDS} s at least")
    return Audio(audio.samples[: (seconds + 1) * audio.sample_rate], audio.sample_rate)
