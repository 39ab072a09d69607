"""Fine-tuning: some of a clip's codes are masked, and the model learns to fill them in."""

import mlx.core as mx

from mlx_engines.contract.training import Arrays, Learner, Part, Setup, SpokenClip, Training
from mlx_engines.models.omnivoice import waveform
from mlx_engines.models.omnivoice.generate import OmniVoiceEngine
from mlx_engines.models.omnivoice.model import OmniVoice
from mlx_engines.models.omnivoice.unmasking import guided_logits
from mlx_engines.nn.losses import cross_entropy

_CODEBOOK_WEIGHTS = (8, 8, 6, 6, 4, 4, 2, 2)
_UNCONDITIONED = 0.1  # the share of clips that train guidance's other branch
_NAMES_LANGUAGE = 0.8
_MOST_HEARD = 0.3  # the share of a clip that may be left whole at its start, as a voice's sample is


class OmniVoiceLearner(Learner[SpokenClip]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model: OmniVoice = setup.network
        self.engine: OmniVoiceEngine = setup.engine

    def example(self, clip: SpokenClip) -> Arrays:
        model, text, language = self.model, clip.tokens.phonemes, clip.language if clip.names_language else None
        return {
            "ids": mx.array(self.engine.prompt_ids(text, None), mx.int32),
            "ids_with_language": mx.array(self.engine.prompt_ids(text, language), mx.int32),
            "codes": model.encode(waveform.for_training(clip.audio, model.config.sample_rate, model.codec.hop)),
        }

    def draw(self, example: Arrays, key: mx.array) -> Arrays:
        codes, keys = example["codes"], mx.random.split(key)
        drop, language, heard, share = mx.random.uniform(shape=(4,), key=keys[0])
        conditioned = drop >= _UNCONDITIONED
        start = mx.floor(codes.shape[1] * _MOST_HEARD * heard) * conditioned
        masked = mx.random.uniform(shape=codes.shape, key=keys[1]) < share
        return {
            "conditioned": conditioned,
            "names_language": language < _NAMES_LANGUAGE,
            "masked": masked & (mx.arange(codes.shape[1])[:, None] >= start),
        }

    def logits(self, example: Arrays, draws: Arrays) -> mx.array:
        model, ids = self.model, example["ids_with_language" if draws["names_language"] else "ids"]
        prompt = model.embed_prompt(ids.tolist(), None)  # type: ignore[arg-type]
        codes = mx.where(draws["masked"], model.config.mask, example["codes"])
        return guided_logits(model, prompt if draws["conditioned"] else prompt[:, :0], codes, guidance=0)

    def loss(self, example: Arrays, draws: Arrays) -> mx.array:
        books = self.model.config.codebooks
        split = (mx.split(x, books, axis=2) for x in (self.logits(example, draws), example["codes"], draws["masked"]))
        losses = mx.stack([cross_entropy(*book) for book in zip(*split, strict=True)])
        weights = mx.array(_CODEBOOK_WEIGHTS[:books])
        return (losses * weights).sum() / weights.sum()


_MODEL = Part(name="lm", lora=("lm.decoder.*",), with_lora=("lm.codes.*", "lm.head.*"), full=("lm.*",))
TRAINING = Training(learner=OmniVoiceLearner, parts=lambda bundle: [_MODEL], warmup=0.01, decay="cosine")
