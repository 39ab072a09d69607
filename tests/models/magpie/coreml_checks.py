"""Magpie's stages on fixed inputs, by either back end. Each carries its own caches from step to step."""

import mlx.core as mx
import numpy as np

from mlx_engines.models.magpie.coreml import CoreMLBackend
from mlx_engines.nn.streaming import Carry
from tests.support.packages import opened, predicting

TOKENS = 23


def in_coreml(folder, facts, **sizes):
    with predicting():
        return stage_outputs(CoreMLBackend(opened(folder)), facts, **sizes)


def stage_outputs(stages, facts, steps=5, frames=19):
    """Arrays by component, then by output."""
    random, coreml = np.random.default_rng(4), isinstance(stages, CoreMLBackend)

    def draw(limit, *shape):
        return mx.array(random.integers(0, limit, shape, np.int32))

    cache = stages.prefill(draw(facts.text_vocabulary, 1, TOKENS), mx.array([3]), 2)
    if coreml:
        text = [stages.text[name][:, :, :TOKENS] for name in ("text_keys", "text_values")]
        context = [side[:, :, : facts.context].copy() for side in stages.caches.values()]
    else:
        text = [np.stack([layer[0] for layer in side]) for side in zip(*cache.memory, strict=True)]
        context = [np.array(side) for layer in cache.contents() for side in layer]
    results, local = [], []
    for _ in range(steps):
        codes = mx.tile(draw(facts.start_code, facts.stack * facts.codebooks), (2, 1))
        prior = mx.array(np.log(random.choice([0.1, 1], TOKENS)).astype("f"))
        step = stages.step(codes, prior[None], cache)
        results.append(step._replace(alignment=step.alignment[0]))
        mx.eval(results[-1])
        own = stages.new_local_cache()
        for slot in range(codes.shape[1]):
            local.append(stages.local_step(slot, results[-1].hidden, codes[:, slot - 1] if slot else None, own))
    codes, carry = draw(facts.start_code, 1, frames, facts.codebooks), Carry()
    audio = [stages.decode(piece, carry)[0] for piece in mx.split(codes, [5], axis=1)]
    return {
        "text_encoder": {"memory": np.stack(text)},
        "decoder_prefill": {"caches": np.stack(context)},
        "decoder_step": {name: np.stack([getattr(step, name) for step in results]) for name in results[0]._fields},
        "local_transformer": {"logits": np.stack(local)},
        "codec": {"audio": np.concatenate([*audio, *([stages.flush()] if coreml else [])])},
    }
