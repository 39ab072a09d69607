"""Magpie's stages on fixed inputs, by either back end. Each carries its own caches from step to step."""

from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines.models.magpie.coreml import CoreMLBackend
from mlx_engines.models.magpie.sentence import Sentence
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime import coreml as runtime
from tests.support.packages import opened, predicting

TOKENS = 23


class Prediction(NamedTuple):
    component: str
    input_bytes: int
    results: dict


@contextmanager
def watching_predictions():
    """A list of every prediction that this process makes meanwhile."""
    predictions, call = [], runtime.Packages.call

    def noting(packages, name, *arguments):
        results = call(packages, name, *arguments)
        predictions.append(Prediction(name, sum(array.nbytes for array in packages._lent[name].values()), results))
        return results

    with mock.patch.object(runtime.Packages, "call", noting):
        yield predictions


def in_coreml(folder, facts, **sizes):
    with predicting(), watching_predictions() as predictions:
        return stage_outputs(CoreMLBackend(Sentence(opened(folder))), facts, predictions=predictions, **sizes)


def stage_outputs(stages, facts, steps=5, frames=19, predictions=None):
    """Arrays by component, then by output."""
    random, coreml = np.random.default_rng(4), isinstance(stages, CoreMLBackend)

    def draw(limit, *shape):
        return mx.array(random.integers(0, limit, shape, np.int32))

    cache = stages.prefill(draw(facts.text_vocabulary, 1, TOKENS), mx.array([3]), 2)
    if coreml:
        encoded, prefilled = (prediction.results for prediction in predictions)
        text = [encoded[name][:, :, :TOKENS] for name in ("text_keys", "text_values")]
        context = [prefilled[f"new_{side}_{i}"] for i in range(len(text[0])) for side in ("keys", "values")]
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
        if coreml:
            force_codes(stages, np.array(codes[0]), facts.vocabulary)
            local += list(predictions[-1].results["logits"].swapaxes(0, 1))
        else:
            own = stages.new_local_cache()
            for slot in range(codes.shape[1]):
                local.append(stages.local_step(slot, step.hidden, codes[:, slot - 1] if slot else None, own))
    codes, carry = draw(facts.start_code, 1, frames, facts.codebooks), Carry()
    audio = [stages.decode(piece, carry)[0] for piece in mx.split(codes, [5], axis=1)]
    return {
        "text_encoder": {"memory": np.stack(text)},
        "decoder_prefill": {"caches": np.stack(context)},
        "decoder_step": {name: np.stack([getattr(step, name) for step in results]) for name in results[0]._fields},
        "local_transformer": {"logits": np.stack(local)},
        "codec": {"audio": np.concatenate([*audio, *([stages.sentence.flush()] if coreml else [])])},
    }


def force_codes(backend, codes, vocabulary):
    """Runs the local transformer, allowing each slot only its code."""
    settings = {"guidance": [1.5], "temperature": [1], "top_k": [0], "uniform": np.full(len(codes), 0.5)}
    chosen = backend.sentence.sample(hidden=backend.hidden, allowed=np.arange(vocabulary) == codes[:, None], **settings)
    np.testing.assert_array_equal(chosen, codes)
