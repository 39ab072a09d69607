"""Fine-tuning for a new preset: the language model learns a clip's speech tokens, and on request the flow its mel."""

from collections.abc import Iterable

import mlx.core as mx
import numpy as np

from mlx_engines.contract.training import Arrays, Changes, Learner, Part, Setup, SpokenClip, Training
from mlx_engines.models.cosyvoice.cloning import MAX_SECONDS
from mlx_engines.models.cosyvoice.interpolating_flow import InterpolatingFlow
from mlx_engines.models.cosyvoice.model import CosyVoice
from mlx_engines.models.cosyvoice.prompt import plain_prompt
from mlx_engines.networks.s3.flow import FRAMES_PER_TOKEN
from mlx_engines.nn.chunked import ChunkCarry
from mlx_engines.nn.losses import cross_entropy, flow_path, squared_error
from mlx_engines.nn.residency import read_if_deferred

_UNCONDITIONED = 0.2  # the share of clips that train guidance's other branch
_MOST_KNOWN = 0.3  # the share of a mel that the flow may be given, as it is a voice's clip
_SIGMA_MIN = 1e-6


class CosyVoiceLearner(Learner[SpokenClip]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model: CosyVoice = setup.network

    def example(self, clip: SpokenClip) -> Arrays:
        read_if_deferred(self.model.cloner)
        arrays, flow = self.model.cloner.clone(clip.audio), self.model.flow
        if isinstance(flow, InterpolatingFlow):  # its mel must have just the frames that it makes of the tokens
            count = arrays["tokens"].shape[1]
            while flow.frames(count) > arrays["mel"].shape[1]:
                count -= 1
            arrays |= {"tokens": arrays["tokens"][:, :count], "mel": arrays["mel"][:, : flow.frames(count)]}
        return arrays | {"ids": mx.array(plain_prompt(clip.tokens.ids, self.setup.engine.tokenizer).text, mx.int32)}

    def common(self, examples: Iterable[Arrays]) -> Arrays:
        return {"speaker": mx.stack([example["speaker"] for example in examples]).mean(axis=0)}

    def draw(self, example: Arrays, key: mx.array) -> Arrays:
        mel, keys = example["mel"], mx.random.split(key)
        time, drop, chunked, has_known, known = mx.random.uniform(shape=(5,), key=keys[0])
        return {
            "time": time,
            "noise": mx.random.normal(mel.shape, key=keys[1]),
            "conditioned": drop > _UNCONDITIONED,
            "chunked": chunked < 0.5,
            "known": (known * (int(_MOST_KNOWN * mel.shape[1]) + 1)).astype(mx.int32) * (has_known >= 0.5),
        }

    def logits(self, example: Arrays) -> mx.array:
        """For each speech token, and then the stop."""
        lm, tokens = self.model.lm, example["tokens"]
        inputs = lm.embed_prompt(example["ids"].tolist(), example["speaker"], tokens)  # type: ignore[arg-type]
        return lm.head(lm.decoder(inputs)[0, -tokens.shape[1] - 1 :])

    def velocity(self, example: Arrays, draws: Arrays, noisy: mx.array) -> mx.array:
        flow, chunk = self.model.flow, self.model.config.flow_chunk
        tokens, speaker, known = example["tokens"], example["speaker"], example["mel"][:, : int(draws["known"])]
        by_token = by_frame = None
        if chunk and draws["chunked"]:  # as a stream attends
            by_token, by_frame = ChunkCarry(chunk, final=True), ChunkCarry(chunk * FRAMES_PER_TOKEN, final=True)
        if isinstance(flow, InterpolatingFlow):
            conditions = flow.conditions(tokens[:, :0], tokens, known, speaker)
        else:
            conditions = flow.conditions(tokens, known, speaker, by_token)
        times = np.full(2, draws["time"].item(), np.float32)  # a step's start and end
        return flow.velocity(conditions * draws["conditioned"], times)(noisy, 0, by_frame)

    def loss(self, example: Arrays, draws: Arrays) -> mx.array:
        total = mx.array(0.0)
        if "lm" in self.setup.parts:
            config = self.model.config
            stop = config.speech_tokens + (config.version == 3)  # there its start comes first
            stopped = mx.pad(example["tokens"][0], (0, 1), constant_values=stop)
            total += cross_entropy(self.logits(example), stopped)
        if "flow" in self.setup.parts:
            noisy, target = flow_path(draws["noise"], example["mel"], draws["time"], _SIGMA_MIN)
            total += squared_error(self.velocity(example, draws, noisy), target)
        return total

    def changes(self, common: Arrays, voice: str) -> Changes:
        """The speaker joins any presets that the base has."""
        names = self.setup.bundle.manifest.voices
        presets = dict(zip(names, self.model.presets, strict=True)) if "presets" in self.model else {}
        presets[voice] = common["speaker"]
        return Changes(
            manifest={"voices": tuple(presets), "default_voice": voice},
            tensors={"presets.speakers": mx.concatenate(list(presets.values())).reshape(-1)},
        )


_PARTS = (
    Part(name="lm", lora=("lm.decoder.*layers.*",), full=("lm.*",)),
    Part(
        name="flow",
        lora=tuple(f"flow.estimator.*blocks.*.{layer}.*" for layer in ("qkv", "out", "feed")),
        full=("flow.*weight", "flow.*bias"),  # not the rates of its rotations
        by_default=False,
    ),
)
TRAINING = Training(
    learner=CosyVoiceLearner, parts=lambda bundle: _PARTS, max_seconds=MAX_SECONDS, max_gradient_norm=5, weight_decay=0
)
