"""Fine-tuning GPT-SoVITS: the GPT on a clip's semantic tokens, and the DiT of v3 to v5 on its mel frames."""

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.reader import resample
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.training import Arrays, Learner, Part, Setup, SpokenClip, Training
from mlx_engines.errors import InputError
from mlx_engines.g2p.models.gpt_sovits import PhoneTokens
from mlx_engines.models.gpt_sovits.decoders import MelDecoder, normalized
from mlx_engines.models.gpt_sovits.generate import GptSovitsEngine
from mlx_engines.models.gpt_sovits.model import GptSovits
from mlx_engines.models.gpt_sovits.voice import log_mel
from mlx_engines.networks import hubert
from mlx_engines.nn.losses import cross_entropy, flow_path, squared_error
from mlx_engines.nn.residency import read_if_deferred

# These are upstream's.
_PEAK = 0.95  # a clip's own is moved halfway to it
_HUBERT_GAIN = 1145.14
_FEWEST_PHONES, _MOST_PHONES = 3, 25  # in a second
_PROMPT_SHARE = 2 / 3  # of a clip's frames, at most
_SHORTCUT_SHARE = 0.3  # of the examples, in v3 and v4
_HALVINGS = (2, 8)  # a shortcut joins two steps of 1/4 to 1/128
_LEAST_STEP = 0.01  # a smaller one is given to the DiT as zero

_GPT = Part(name="gpt", lora=("gpt.blocks.*",), full=("gpt.*",))
_DIT = Part(
    name="dit",
    lora=("dit.blocks.*.qkv.weight", "dit.blocks.*.out.weight"),
    with_lora=("bridge.*",),
    full=("bridge.*", "dit.features.*", "dit.*.weight", "dit.*.bias"),
    rank=32,
    alpha=32,
    full_learning_rate=1e-4,
)


class GptSovitsLearner(Learner[SpokenClip]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model: GptSovits = setup.network
        self.engine: GptSovitsEngine = setup.engine

    @property
    def decoder(self) -> MelDecoder:
        assert isinstance(self.model.decoder, MelDecoder)
        return self.model.decoder

    def example(self, clip: SpokenClip) -> Arrays:
        assert isinstance(clip.tokens, PhoneTokens)
        pace = len(clip.tokens.ids) / clip.audio.duration
        if not _FEWEST_PHONES <= pace <= _MOST_PHONES:
            raise InputError(
                f"its transcript has {pace:.1f} phones a second, where speech has {_FEWEST_PHONES} to {_MOST_PHONES}"
            )
        audio = _levelled(resample(clip.audio, self.model.config.voice.rate))
        phones, tokens = mx.array(clip.tokens.ids), self._semantic_tokens(audio)
        arrays = {"phones": phones, "tokens": tokens}
        if "gpt" in self.setup.parts:
            arrays["bert"] = self.engine.text_features(clip.tokens).astype(mx.float32)
        if "dit" in self.setup.parts:
            # Upstream leaves the style encoder unfrozen, but no gradient reaches it.
            read_if_deferred(self.model.voice)
            voice = self.model.voice.encode(audio)
            hidden = self.engine.content(tokens, phones, voice)
            mel = normalized(log_mel(audio, self.decoder.config.mel))
            arrays |= {"voice": voice, "hidden": hidden, "mel": mel[:, : int(hidden.shape[1] * self.decoder.stretch)]}
        return arrays

    def draw(self, example: Arrays, key: mx.array) -> Arrays:
        if "dit" not in self.setup.parts:
            return {}
        keys, shape = mx.random.split(key, 5), example["mel"].shape
        share = 0.0 if self.decoder.step_size_embedding is None else _SHORTCUT_SHARE
        step = 0.5 ** mx.random.randint(*_HALVINGS, key=keys[3])
        return {
            "noise": mx.random.normal(shape, key=keys[0]),
            "time": mx.random.uniform(key=keys[1]),
            "known": mx.random.uniform(0, _PROMPT_SHARE * shape[1], key=keys[2]).astype(mx.int32),
            "step": mx.where(mx.random.bernoulli(share, key=keys[4]), step, 0),  # zero for no shortcut
        }

    def loss(self, example: Arrays, draws: Arrays) -> mx.array:
        total = mx.array(0.0)
        if "gpt" in self.setup.parts:
            targets = mx.pad(example["tokens"], (0, 1), constant_values=self.model.gpt.end)
            total += cross_entropy(self.logits(example), targets)
        if "dit" in self.setup.parts:
            total += self._flow_loss(example, draws)
        return total

    def logits(self, example: Arrays) -> mx.array:
        """For each semantic token, and then for the end."""
        gpt, phones = self.model.gpt, example["phones"]
        x, mask = gpt.embed_prompt(phones, example["bert"], example["tokens"])
        return gpt.head(gpt.transformer(x, mask=mask)[0, phones.size - 1 :])

    def context(self, example: Arrays, known: int) -> mx.array:
        """The DiT's, with the clip's first frames as its prompt."""
        features = self.decoder.features(example["hidden"], example["voice"], example["tokens"].size)
        prompt = mx.concatenate([example["mel"], features], axis=-1)[:, :known]
        return self.decoder.context(features[:, known:], prompt, guided=False)

    def velocity(self, x: mx.array, context: mx.array, time: float, step: float) -> mx.array:
        return self.decoder.dit(x, context, self.decoder.modulations_at(np.array([time]), step), 0)

    def _flow_loss(self, example: Arrays, draws: Arrays) -> mx.array:
        known, time, step = int(draws["known"]), float(draws["time"]), float(draws["step"])
        context = self.context(example, known)
        x, target = flow_path(draws["noise"], example["mel"], draws["time"])
        x = mx.pad(x[:, known:], [(0, 0), (known, 0), (0, 0)])
        if step:  # a shortcut: one step learns to go where two of half its size do
            stated = step if step >= _LEAST_STEP else 0
            first = self.velocity(x, context, time, stated)
            second = self.velocity(x + step * first, context, time + step, stated)
            target = mx.stop_gradient((first + second) / 2)
        return squared_error(self.velocity(x, context, time, 2 * step)[:, known:], target[:, known:])

    def _semantic_tokens(self, audio: Audio) -> mx.array:
        read_if_deferred(self.model.hubert)
        samples = mx.array(resample(audio, hubert.RATE).samples)[None]
        return self.model.quantizer.encode(self.model.hubert(_HUBERT_GAIN * samples))[0]


def _levelled(audio: Audio) -> Audio:
    peak = float(np.abs(audio.samples).max())
    return Audio(audio.samples * ((peak + _PEAK) / 2 / peak), audio.sample_rate)


def _parts(bundle: Bundle) -> list[Part]:
    return [_GPT, _DIT] if "flow" in bundle.read_json() else [_GPT]


TRAINING = Training(
    learner=GptSovitsLearner,
    parts=_parts,
    refused_parts={
        "sovits": "SoVITS's adversarial training is not carried; train the part gpt, and in v3 to v5 the part dit"
    },
    max_seconds=20,
)
