from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines.contract.events import Progress
from mlx_engines.generation.prompts import PromptCache
from tests.models.qwen3_tts import twin as twins
from tests.support.parity import assert_module_matches
from tests.support.values import normal


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    return mlx_engines.load(twins.write(tmp_path_factory.mktemp("twin")))._model.network.talker.backbone


def embeddings(name, length):
    return mx.array(normal(name, (1, length, 64)))


def caches_of(store, key, prefix):
    steps = store.fetch(key, prefix)
    while True:
        try:
            assert next(steps) == Progress("prompt")
        except StopIteration as end:
            return end.value


@pytest.mark.parametrize("length", [1, 256, 300])
def test_utterances_continue_a_prefix_as_if_alone(length, decoder):
    store, prefix = PromptCache(decoder), mock.Mock(return_value=embeddings("prefix", length))
    texts = [embeddings(name, 3) for name in "ab"]
    caches = [caches_of(store, "voice", prefix) for _ in texts]
    steps = [[np.array(decoder(x[:, i : i + 1], own)) for x, own in zip(texts, caches, strict=True)] for i in range(3)]
    assert prefix.call_count == 1
    for x, outputs in zip(texts, zip(*steps, strict=True), strict=True):
        assert_module_matches(np.concatenate(outputs, axis=1), decoder(mx.concatenate([prefix(), x], axis=1))[:, -3:])


# A prompt here is 4 positions of 2 layers, each with 64 floats of keys and 64 of values.
@pytest.mark.parametrize("limit", [{"max_prompts": 2}, {"max_bytes": 2 * 4096}])
def test_the_least_recently_used_prompt_goes(limit, decoder):
    store, computed = PromptCache(decoder, **limit), []
    for key in "abacab":
        caches_of(store, key, lambda key=key: computed.append(key) or embeddings(key, 4))
    assert (computed, len(store)) == (list("abcb"), 2)


def test_an_abandoned_prefill_keeps_nothing(decoder):
    store = PromptCache(decoder)
    steps = store.fetch("voice", lambda: embeddings("prefix", 300))
    next(steps)
    steps.close()
    assert len(store) == 0
