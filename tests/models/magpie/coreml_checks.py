"""Magpie's stages on fixed inputs, by either back end. Each carries its own caches from step to step."""

import mlx.core as mx
import numpy as np

from mlx_engines.models.magpie.coreml import CoreMLStages
from mlx_engines.nn.streaming import Carry
from tests.support.packages import opened, predicting

TOKENS = 23


def in_coreml(folder, facts, **sizes):
    with predicting():
        return stage_outputs(CoreMLStages(opened(folder)), facts, **sizes)


def stage_outputs(stages, facts, steps=5, frames=19):
    """Arrays by component, then by output."""
    random, coreml = np.random.default_rng(4), isinstance(stages, CoreMLStages)

    def draw(limit, *shape):
        return mx.array(random.integers(0, limit, shape, np.int32))

    memory, caches = stages.encode(draw(facts.text_vocabulary, 1, TOKENS), 2), stages.new_caches()
    stages.prefill(mx.array([3]), memory, caches)
    if coreml:
        text = [stages._text[name][:, :, :TOKENS] for name in ("text_keys", "text_values")]
        context = [cache[:, :, : facts.context].copy() for cache in caches.values()]
    else:
        text = [np.stack([layer[0] for layer in side]) for side in zip(*memory, strict=True)]
        context = [np.array(side[:, :, : facts.context]) for cache in caches for side in (cache.keys, cache.values)]
    results, local = [], []
    for index in range(steps):
        codes = draw(facts.start_code, facts.stack * facts.codebooks)
        prior = mx.array(np.log(random.choice([0.1, 1], TOKENS)).astype("f"))
        results.append(stages.step(codes, mx.array([facts.context + index]), memory, prior, caches))
        mx.eval(results[-1])
        own = stages.new_local_caches()
        for slot in range(len(codes)):
            local.append(stages.local_step(slot, results[-1].hidden, codes[slot - 1 : slot] if slot else None, own))
    codes, carry = draw(facts.start_code, 1, frames, facts.codebooks), Carry()
    audio = [stages.decode(piece, carry)[0] for piece in mx.split(codes, [5], axis=1)]
    return {
        "text_encoder": {"memory": np.stack(text)},
        "decoder_prefill": {"caches": np.stack(context)},
        "decoder_step": {name: np.stack([getattr(step, name) for step in results]) for name in results[0]._fields},
        "local_transformer": {"logits": np.stack(local)},
        "codec": {"audio": np.concatenate([*audio, *([stages.flush()] if coreml else [])])},
    }
