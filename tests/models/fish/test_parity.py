"""The small twin against the reference's committed outputs, and planted faults that these must catch."""

from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines.g2p.models import fish as template
from mlx_engines.generation.sampling import keep_top_k, keep_top_p
from mlx_engines.models.fish import codec, conversation, rotation, sampling, tokens
from tests.models.fish import checks
from tests.models.fish.cases import SPEECHES
from tests.support.compute import computing_with
from tests.support.parity import committed


@pytest.fixture(scope="module")
def expected():
    return committed("fish")


def test_prompts(bundle, expected):
    checks.check_prompts(checks.description_of(bundle), expected)


def test_nuclei(expected):
    checks.check_nuclei(expected)


def test_encoder(fish, expected):
    checks.check_encoder(fish, expected)


def test_codec(fish, expected):
    checks.check_codec(fish, expected)


@pytest.mark.parametrize("name", ["greedy", "cloned"])
def test_logits(fish, expected, name):
    checks.check_logits(fish, expected, name)


@pytest.mark.parametrize("name", SPEECHES)
def test_text_to_audio(fish, expected, name):
    checks.check_speech(fish, expected, name)


def test_the_convolutions_that_a_gpu_uses(bundle, expected):
    with computing_with(cpu_tuned=False):
        checks.check_codec(mlx_engines.load(bundle), expected)


def test_exact_rope_would_be_caught(bundle, expected):
    with mock.patch.object(rotation.mx, "bfloat16", mx.float32):
        faulty = mlx_engines.load(bundle)
    for check in (checks.check_codec, checks.check_encoder, lambda *both: checks.check_logits(*both, "greedy")):
        with pytest.raises(AssertionError):
            check(faulty, expected)


def test_a_wider_window_would_be_caught(fish, expected):
    network = checks.network_of(fish)
    for part, check in ((network.codec.transformer, checks.check_codec), (network.encoder.inner, checks.check_encoder)):
        with mock.patch.object(part, "window", part.window + 1), pytest.raises(AssertionError):
            check(fish, expected)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "speech"),
    [
        (tokens, "WINDOW", 1, "continued"),
        (conversation, "_ENOUGH", 0, "continued"),
        (codec, "tanh", lambda x: mx.clip(x, -1, 1), "greedy"),
    ],
)
def test_faulty_generation_would_be_caught(fish, expected, owner, name, fault, speech):
    with mock.patch.object(owner, name, fault), pytest.raises(AssertionError):
        checks.check_speech(fish, expected, speech)


def test_the_usual_nucleus_would_be_caught(expected):
    def usual(sampler, logits):
        return keep_top_k(keep_top_p(logits, sampler.top_p), sampler.top_k)

    with mock.patch.object(sampling.Sampler, "candidates", usual), pytest.raises(AssertionError):
        checks.check_nuclei(expected)


def test_untagged_transcripts_would_be_caught(bundle, expected):
    with mock.patch.object(template, "tag_transcripts", "\n".join), pytest.raises(AssertionError):
        checks.check_prompts(checks.description_of(bundle), expected)


def test_the_reference_responds_to_the_voice_and_stops_by_itself(expected):
    assert np.abs(expected["cloned.slow.logits"][0] - expected["greedy.slow.logits"][0]).max() > 0.1
    assert expected["continued.lengths"].max() < 40
