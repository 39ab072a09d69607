"""Fine-tuning. A clip is the answer to its text, in the prompt that speech without a reference has.

Upstream's trainer has another prompt, leaves its frames' embeddings unscaled, and scores every text token too. All
three follow generation here.
"""

import mlx.core as mx

from mlx_engines.contract.job import Reference, Voice
from mlx_engines.contract.training import Arrays, Learner, Part, SpokenClip, Training
from mlx_engines.models.fish.model import Fish
from mlx_engines.nn.losses import cross_entropy

_PARTS = tuple(Part(name=name, lora=(f"{name}.*",), full=(f"{name}.*",), rank=8, alpha=16) for name in ("slow", "fast"))


class FishLearner(Learner[SpokenClip]):
    def example(self, clip: SpokenClip) -> Arrays:
        frames = self.setup.engine.codes_of(Reference(clip.audio, clip.text))
        return {"ids": mx.array([clip.tokens.ids], mx.int32), "frames": frames}

    def logits(self, example: Arrays) -> tuple[mx.array, mx.array]:
        """The slow model's, for each frame and then the end; and the fast one's, (frames, codebooks, codes)."""
        model: Fish = self.setup.network
        slow, fast, frames = model.slow, model.fast, example["frames"]
        opening = self.setup.engine.embed_opening(Voice(speaker=0), ())
        x = mx.concatenate([opening, slow.text_embedding(example["ids"]), slow.embed_frames(frames)], axis=1)
        hidden = slow.decoder(x)[0, -frames.shape[1] - 1 :]
        within = mx.concatenate([hidden[:-1, None], fast.embedding(frames[0, :, :-1])], axis=1)
        return slow.semantic_embedding.as_linear(hidden), fast.head(fast.decoder(within))

    def loss(self, example: Arrays, draws: Arrays) -> mx.array:
        """As upstream, the fast model is scored on the semantic code too, though it never chooses that."""
        (slow, fast), frames = self.logits(example), example["frames"][0]
        semantic = mx.concatenate([frames[:, 0], mx.array([self.setup.network.slow.stop], frames.dtype)])
        losses = {"slow": cross_entropy(slow, semantic), "fast": cross_entropy(fast, frames)}
        return mx.stack([losses[part] for part in self.setup.parts]).sum()


TRAINING = Training(learner=FishLearner, parts=lambda bundle: _PARTS, weight_decay=0, betas=(0.9, 0.95), warmup=0.01)
