"""Small twins against what Mizuoto made of them, from text or a recording to audio."""

import json

import mlx.core as mx
import pytest

import mlx_engines
from mlx_engines.g2p.models import cosyvoice as g2p
from mlx_engines.g2p.models import cosyvoice_tags
from mlx_engines.generation.sampling import keep_top_k, keep_top_p
from mlx_engines.models.cosyvoice import decoding, generate
from mlx_engines.models.cosyvoice.prompt import Prompt
from mlx_engines.models.cosyvoice.sampling import Sampler
from tests.models.cosyvoice import cases, checks
from tests.models.qwen3_tts.twin import vocabulary_files
from tests.support.parity import committed

ALL = [(variant, name) for variant, named in cases.CASES.items() for name in named]


def check(tts, variant, name):
    checks.check_case(tts, name, cases.CASES[variant][name], committed(f"cosyvoice-{variant}"))


def qwen_tokenizer(version, data=None):
    vocabulary, merges = vocabulary_files(data)
    words = json.loads(vocabulary)
    added = {token: len(words) + place for place, token in enumerate(("<|endoftext|>", "<|im_start|>", "<|im_end|>"))}
    return g2p.CosyVoiceTokenizer(version, g2p.describe_qwen(version, words, merges.decode(), added)[0])


@pytest.mark.parametrize(("variant", "name"), ALL)
def test_twins_match(variant, name, shared):
    check(shared(variant), variant, name)


@pytest.mark.parametrize("variant", ["3", "2", "300m"])
def test_the_sampler_and_the_limits_are_the_references(variant, shared):
    checks.check_sampler(shared(variant), committed(f"cosyvoice-{variant}"))
    checks.check_limits(shared(variant), committed(f"cosyvoice-{variant}"))


@pytest.mark.parametrize("version", [2, 3])
def test_ids_match(version):
    checks.check_ids(qwen_tokenizer(version), version, committed("cosyvoice-ids"))


@pytest.mark.parametrize(
    ("variant", "name", "owner", "attribute", "fault", "victim"),
    [
        ("3", "instructed", g2p, "_SYSTEM", "You are an assistant.", "ids"),
        ("2", "instructed", decoding, "at_speed", lambda mel, _: mel, "length"),
        ("300m-instruct", "instructed", generate, "prompt_of", None, "logits"),
        ("300m", "across", g2p.CosyVoiceTokenizer, "language", lambda *_: [], "ids"),
    ],
)
def test_a_planted_fault_is_caught(variant, name, owner, attribute, fault, victim, shared, monkeypatch):
    prompt_of = generate.prompt_of

    def with_the_speaker(*arguments):
        prompt = prompt_of(*arguments)
        return Prompt(prompt.lead, prompt.text)

    monkeypatch.setattr(owner, attribute, fault or with_the_speaker)
    with pytest.raises(AssertionError, match=victim):
        check(shared(variant), variant, name)


def test_swapped_markers_are_caught(twin):
    tts = mlx_engines.load(twin("3"), quantize="fp32")
    markers = tts._model.network.lm.markers
    markers.weight = markers.weight[::-1]
    mx.eval(markers.weight)
    with pytest.raises(AssertionError, match="logits"):
        check(tts, "3", "across")


def test_planted_faults_in_the_sampler_the_limits_and_the_tokenizer_are_caught(shared, monkeypatch):
    tts, recorded = shared("3"), committed("cosyvoice-3")
    monkeypatch.setattr(Sampler, "nucleus", lambda own, x: keep_top_p(keep_top_k(x, own.top_k), own.top_p))
    with pytest.raises(AssertionError):
        checks.check_sampler(tts, recorded)
    monkeypatch.setattr(generate, "_LONGEST_SILENCE", 6)
    with pytest.raises(AssertionError, match="silence"):
        checks.check_limits(tts, recorded)
    monkeypatch.setitem(cosyvoice_tags.ADDED, 3, tuple(reversed(cosyvoice_tags.ADDED[3])))
    with pytest.raises(AssertionError):
        checks.check_ids(qwen_tokenizer(3), 3, committed("cosyvoice-ids"))
