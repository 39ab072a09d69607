"""Fine-tuning: the flow learns each patch of a clip from the text and the patches before it, and the stop its last."""

import mlx.core as mx
import numpy as np

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.training import Arrays, Learner, Part, Setup, SpokenClip, Training
from mlx_engines.errors import InputError
from mlx_engines.models.voxcpm import voices
from mlx_engines.models.voxcpm.config import Config
from mlx_engines.models.voxcpm.generate import prompt_of
from mlx_engines.models.voxcpm.model import VoxCpm
from mlx_engines.nn.losses import cross_entropy, flow_path, squared_error
from mlx_engines.nn.weights import read_config

_UNCONDITIONED = 0.1  # the share of patches that train guidance's other branch
_MEAN_TIME_LOGIT = -0.4


class VoxCpmLearner(Learner[SpokenClip]):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model: VoxCpm = setup.network

    def example(self, clip: SpokenClip) -> Arrays:
        return {"ids": mx.array(clip.tokens.ids, mx.int32), "patches": voices.patches_of(self.model, clip.audio)}

    def draw(self, example: Arrays, key: mx.array) -> Arrays:
        patches, keys = example["patches"], mx.random.split(key, 3)
        return {
            "conditioned": mx.random.uniform(shape=(len(patches),), key=keys[0]) > _UNCONDITIONED,
            "times": mx.sigmoid(mx.random.normal((len(patches),), loc=_MEAN_TIME_LOGIT, key=keys[1])),
            "noise": mx.random.normal(patches.shape, key=keys[2]),
        }

    def predict(self, example: Arrays, draws: Arrays, noisy: mx.array) -> tuple[mx.array, mx.array]:
        """For each patch, the velocity at `noisy` and the logits for stopping."""
        model, dit, patches = self.model, self.model.dit, example["patches"]
        ids: list[int] = example["ids"].tolist()  # type: ignore[assignment]
        inputs = prompt_of(model, ids, voices.inputs_of(model, patches[:-1]))
        hidden = model.lm(inputs, straight_through=True)[0, -len(patches) :]
        states = dit.embed_states(hidden[:, None]) * draws["conditioned"][:, None, None]
        previous = dit.previous_proj(mx.pad(patches[:-1], [(1, 0), (0, 0), (0, 0)]))
        times = np.array(draws["times"])
        embedded = dit.embed_times(times, np.zeros(1, np.float32))[:, None]
        return dit(noisy, states, embedded, previous), model.lm.stop_logits(hidden)

    def loss(self, example: Arrays, draws: Arrays) -> mx.array:
        patches = example["patches"]
        # This flow's time runs from the patch, at 0, to noise.
        noisy, target = flow_path(patches, draws["noise"], draws["times"][:, None, None])
        velocity, stop = self.predict(example, draws, noisy)
        is_last = (mx.arange(len(patches)) == len(patches) - 1).astype(mx.int32)
        return squared_error(velocity, target) + cross_entropy(stop, is_last)


def _parts(bundle: Bundle) -> list[Part]:
    if read_config(bundle, Config).mean_flow:
        raise InputError(
            f"this {bundle.manifest.variant} has a mean flow (dit_mean_mode), which cannot be fine-tuned here; "
            "use a released model"
        )
    attention = tuple(f"{stacks}.layers.*.{layer}.*" for stacks in ("lm.*", "flow.stack") for layer in ("qkv", "out"))
    # Not the scales of residual branches, which are constants.
    learnt = tuple(f"{top}.*{kind}" for top in ("lm", "encoder", "flow") for kind in ("weight", "bias", "summary"))
    return [Part(name="model", lora=attention, full=learnt, rank=32, alpha=32)]


TRAINING = Training(learner=VoxCpmLearner, parts=_parts, warmup=0.1, decay="cosine")
