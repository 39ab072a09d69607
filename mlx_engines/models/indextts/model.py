"""All of IndexTTS's networks."""

import mlx.core as mx
from mlx import nn

from mlx_engines.audio.clip import Audio
from mlx_engines.models.indextts.acoustics import Acoustics
from mlx_engines.models.indextts.conditioning import ClipEncoder
from mlx_engines.models.indextts.config import VERSIONS, Config
from mlx_engines.models.indextts.emotion import EmotionEncoder
from mlx_engines.models.indextts.gpt import Gpt
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.residency import deferred, read_if_deferred
from mlx_engines.nn.weights import Weights, read_config


class IndexTts(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = config = read_config(weights.bundle, Config)
        # Latents become sound, so their half precision is float16, as it is upstream.
        narrow = weights.for_samples() if VERSIONS[config.version].decodes_latents else weights
        self.gpt = Gpt(narrow / "gpt", config.gpt)
        self.acoustics = Acoustics(weights, config.acoustics)
        wide = weights.widened_on_use()
        self.speaker = deferred((Linear if config.version == "2.5" else ClipEncoder)(wide / "speaker"))
        self.emotion = None
        if config.emotion_examples:
            self.emotion = deferred(EmotionEncoder(wide / "emotion", config.emotion_examples))

    def clone(self, audio: Audio) -> dict[str, mx.array]:
        """What the decoder needs of a voice, with the GPT's `prompt` and, after version 1.5, its emotions."""
        voice = self.acoustics.listen(audio)
        mx.eval(voice)
        read_if_deferred(self.speaker)
        if self.emotion is None:
            return voice | {"prompt": self.speaker(voice["mel"])}
        features, style = voice["features"], voice["style"]
        voice["prompt"] = self.speaker(style[:, None] if self.config.version == "2.5" else features)
        mx.eval(voice)
        # Upstream hears the clip twice, resampled in two ways. Another clip's emotion is mixed with the first hearing.
        voice["emotion"] = self.emotion_of(audio)
        return voice | {"base_emotion": self.emotion(features), "palette": self.emotion.palette(style)}

    def emotion_of(self, audio: Audio) -> mx.array:
        assert self.emotion is not None
        read_if_deferred(self.emotion)
        emotion = self.emotion(self.acoustics.emotion_features(audio))
        mx.eval(emotion)
        return emotion
