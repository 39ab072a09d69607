"""Fine-tuning: flow matching on a masked span of a clip's mel frames, given the rest and all the text."""

import mlx.core as mx
import numpy as np

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.training import Arrays, Learner, Part, SpokenClip, Training
from mlx_engines.errors import InputError
from mlx_engines.models.f5_tts.features import log_mel
from mlx_engines.models.f5_tts.model import F5TTS
from mlx_engines.models.f5_tts.spec import MAX_SECONDS
from mlx_engines.nn.losses import flow_path, squared_error

LEAST_MASKED = 0.7  # of the frames
AUDIO_DROPPED, BOTH_DROPPED = 0.3, 0.2  # how often; guidance needs the model without its conditions


class F5Learner(Learner[SpokenClip]):
    def example(self, clip: SpokenClip) -> Arrays:
        """A quiet clip is raised to the level that a voice sample is, which upstream's trainer does not do."""
        model: F5TTS = self.setup.network
        mel = log_mel(clip.audio, model.config, model.bands)
        if len(clip.tokens.ids) > mel.shape[1]:
            raise InputError("its text is too long for its sound")
        return {"mel": mel, "ids": mx.array(clip.tokens.ids, mx.int32)}

    def draw(self, example: Arrays, key: mx.array) -> Arrays:
        for_noise, for_rest = mx.random.split(key)
        share, place, time, audio, both = mx.random.uniform(shape=(5,), key=for_rest)
        frames = example["mel"].shape[1]
        length = mx.floor((LEAST_MASKED + (1 - LEAST_MASKED) * share) * frames)
        offsets = mx.arange(frames) - mx.floor(place * (frames - length))
        return {
            "noise": mx.random.normal(example["mel"].shape, key=for_noise),
            "time": time,
            "masked": (offsets >= 0) & (offsets < length),
            "drops_audio": (audio < AUDIO_DROPPED) | (both < BOTH_DROPPED),
            "drops_text": both < BOTH_DROPPED,
        }

    def velocity(self, state: mx.array, example: Arrays, draws: Arrays) -> mx.array:
        model: F5TTS = self.setup.network
        known = mx.where(draws["masked"][:, None] | draws["drops_audio"], 0, example["mel"])
        context = model.context(known, np.array(example["ids"]).tolist(), guided=bool(draws["drops_text"]))[-1:]
        return model.velocity(context, np.array([draws["time"].item()]))(state, 0)

    def loss(self, example: Arrays, draws: Arrays) -> mx.array:
        state, target = flow_path(draws["noise"], example["mel"], draws["time"])
        return squared_error(self.velocity(state, example, draws), target, draws["masked"][:, None])


def _parts(bundle: Bundle) -> list[Part]:
    flow = "dit" if "dit" in bundle.manifest.layer_names else "unet"
    lora = tuple(f"{flow}.blocks.*.{layer}.*" for layer in ("qkv", "out", "feed"))
    return [Part(name="flow", lora=lora, full=("text.*", f"{flow}.*.weight", f"{flow}.*.bias"))]


TRAINING = Training(learner=F5Learner, parts=_parts, max_seconds=MAX_SECONDS, decay="linear")
