"""Fine-tuning a Base model into one with a preset: the talker and its code predictor learn one speaker.

Each position is trained on what generation asks of it, where upstream's script shifts its labels twice.
"""

from collections.abc import Iterable

import mlx.core as mx

from mlx_engines.audio.reader import resample
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.contract.training import Arrays, Changes, Learner, Part, Setup, SpokenClip, Training
from mlx_engines.errors import InputError
from mlx_engines.models.qwen3_tts import speaker
from mlx_engines.models.qwen3_tts.model import Qwen3Tts
from mlx_engines.models.qwen3_tts.prompt import Prompt, VoicePrompt
from mlx_engines.nn.losses import cross_entropy

_PREDICTOR_WEIGHT = 0.3


class Qwen3TtsLearner(Learner[SpokenClip]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model: Qwen3Tts = setup.network

    def example(self, clip: SpokenClip) -> Arrays:
        samples = mx.array(resample(clip.audio, speaker.RATE).samples)[None]
        return {
            "ids": mx.array(clip.tokens.ids, mx.int32),
            "language": mx.array(self.model.config.languages[clip.language]),
            "frames": self.model.encode(samples)[0],
            "speaker": self.model.embed_speaker(samples),
        }

    def common(self, examples: Iterable[Arrays]) -> Arrays:
        return {"speaker": mx.stack([example["speaker"] for example in examples]).mean(axis=0)}

    def logits(self, example: Arrays) -> tuple[mx.array, mx.array]:
        """The first codebook's, for each frame and then the end; and the others', (frames, codebooks - 1, codes)."""
        talker, frames = self.model.talker, example["frames"]
        voice = VoicePrompt(language=int(example["language"]), embedding=example["speaker"])
        prompt = Prompt(talker, self.model.config, voice)
        rest, padding = prompt.rest(example["ids"].tolist())  # type: ignore[arg-type]
        inputs = mx.concatenate([prompt.prefix(), rest, talker.embed_frames(frames[None]) + padding], axis=1)
        hidden = talker.backbone(inputs)[0, -len(frames) - 1 :]

        predictor = talker.code_predictor
        # One lookup and one split: the gradient of each lookup or slice is as large as all that it was taken from.
        earlier = predictor.embedding(frames[:, :-1] + mx.array(predictor.starts[:-1]))
        states = predictor.decoder(predictor.project(mx.concatenate([hidden[:-1, None], earlier], axis=1)))
        _, *by_book = mx.split(states, predictor.codebooks, axis=1)
        later = [predictor.logits(book, state[:, 0]) for book, state in enumerate(by_book, start=1)]
        return talker.head(hidden), mx.stack(later, axis=1)

    def loss(self, example: Arrays, draws: Arrays) -> mx.array:
        (first, later), frames = self.logits(example), example["frames"]
        ended = mx.pad(frames[:, 0], (0, 1), constant_values=self.model.talker.end)
        return cross_entropy(first, ended) + _PREDICTOR_WEIGHT * cross_entropy(later, frames[:, 1:])

    def changes(self, common: Arrays, voice: str) -> Changes:
        """It becomes a CustomVoice model, as upstream's result does."""
        bundle = self.setup.bundle
        variant = bundle.manifest.variant.removesuffix("base") + "customvoice"
        config = {"clones": False, "instructs": "0.6b" not in variant, "encoder": None, "speaker": None}
        return Changes(
            manifest={"variant": variant, "voices": (voice,), "default_voice": voice},
            json_files={CONFIG_NAME: bundle.read_json(CONFIG_NAME) | config},
            tensors={"presets.speakers": common["speaker"].reshape(-1)},
            dropped=("encoder.*", "speaker.*"),
        )


def _parts(bundle: Bundle) -> list[Part]:
    if not (variant := bundle.manifest.variant).endswith("base"):
        raise InputError(
            f"{variant} has no encoders to hear clips with, so it cannot be fine-tuned; "
            "use the model qwen3-tts-0.6b-base or qwen3-tts-1.7b-base"
        )
    full = ("talker.*", "predictor.*", "text.*", "codes.*")
    return [Part(name="talker", lora=("talker.layers.*", "predictor.layers.*"), full=full, full_learning_rate=2e-5)]


TRAINING = Training(learner=Qwen3TtsLearner, parts=_parts, model="qwen3-tts-0.6b-base")
