"""Small twins against what the qwen-tts package made of them."""

import json

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.g2p.models import qwen3_tts as g2p
from mlx_engines.models.qwen3_tts import codec, model, speaker, tokens
from mlx_engines.models.qwen3_tts.prompt import Prompt, VoicePrompt
from mlx_engines.networks.codecs import quantizer, window_transformer
from mlx_engines.networks.codecs import vocoder as shared_codec
from mlx_engines.networks.speaker import ecapa
from mlx_engines.nn.activations import Snake
from tests.models.qwen3_tts import cases, checks
from tests.models.qwen3_tts import twin as twins
from tests.support.compute import computing_with
from tests.support.loop import first_job
from tests.support.parity import assert_module_matches, committed

PRESETS, BASE = "0.6b-customvoice", "0.6b-base"


def check(tts, variant):
    for name, case in cases.CASES[variant].items():
        checks.check_case(tts, name, case, committed(f"qwen3-tts-{variant}"), "small")


def small_tokenizer():
    vocabulary, merges = twins.vocabulary_files()
    return g2p.Qwen3Tokenizer(g2p.describe(json.loads(vocabulary), merges.decode())[0])


@pytest.fixture
def gpu_convolutions():
    with computing_with(cpu_tuned=False):
        yield


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_twins_match(variant, load):
    check(load(variant), variant)


def test_the_gpus_convolutions_match(gpu_convolutions, load):
    check(load("1.7b-base"), "1.7b-base")


def test_ids_match():
    checks.check_ids(small_tokenizer(), committed("qwen3-tts-ids"))


def test_each_language_has_upstreams_tag(load):
    network, expected = load(PRESETS)._model.network, checks.section(committed(f"qwen3-tts-{PRESETS}"), "languages")
    assert list(network.config.languages) == list(cases.LANGUAGES)
    for language, tag in network.config.languages.items():
        prefix = Prompt(network.talker, network.config, VoicePrompt(tag)).prefix()
        assert_module_matches(prefix[0, 5], expected[language], language)


def test_speech_ends_where_upstreams_does(load):
    expected, case = committed(f"qwen3-tts-{PRESETS}")["stop.codes"], cases.CASES[PRESETS]["preset"]
    assert 2 < len(expected) < 400
    _, frames, *_ = checks.speak(load(PRESETS), case["text"], **checks.options_of(case), max_frames=400)
    assert frames.tolist() == expected.tolist()


def check_sampling(tts):
    expected = checks.section(committed(f"qwen3-tts-{PRESETS}"), "sampled")
    decoding, row = tts._model.engine.decoding, tts._model.engine.new_row(first_job(tts, "Row on.", **cases.SAMPLING))
    for row.steps, (logits, scores) in enumerate(zip(expected["first_logits"], expected["scores"], strict=True)):
        ours = np.nan_to_num(
            np.array(row.first_sampler.filter(decoding.constrain(row, mx.array(logits)))), neginf=cases.RULED_OUT
        )
        np.testing.assert_allclose(ours, scores, atol=1e-5)
        row.seen |= decoding.choices == int(expected["first_codes"][row.steps])


def test_sampling_keeps_the_codes_that_upstreams_keeps(load):
    check_sampling(load(PRESETS))


def test_codes_are_drawn_in_proportion(load):
    options = {"subtalker_temperature": 0.5, "subtalker_top_k": 3, "subtalker_top_p": 1}
    tts = load(PRESETS)
    sampler = tts._model.engine.new_row(first_job(tts, "Row on.", **options)).sampler
    logits = mx.broadcast_to(mx.log(mx.array([1.0, 2, 3, 4])), (20_000, 4))
    counts = np.bincount(sampler.draw(logits, mx.random.key(0)).tolist())
    np.testing.assert_allclose(counts / 20_000, np.array([0, 4, 9, 16]) / 29, atol=0.01)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "victim"),
    [
        (speaker, "_HOP", 255, "speaker encoder"),
        (ecapa, "tanh", lambda x: x, "speaker encoder"),
        (codec, "elu", lambda x: mx.maximum(x, 0), "codec encoder"),
        (quantizer.Codebook, "encode", lambda book, x: mx.argmax(x @ book.vectors.T, axis=-1), "sample codes"),
        (model, "silu", mx.sigmoid, "prompt"),
        (tokens.TalkerDecoding, "next_input", lambda own, _, frame: own.talker.embed_frames(frame), "talker"),
        (model.CodePredictor, "embed", lambda own, _, code: own.embedding(code), "later_logits"),
        (window_transformer, "_MASKED", -5.0, "codec"),
        (Snake, "__call__", lambda own, x: own.function(x, own.beta, own.alpha), "audio"),
        (shared_codec.CausalVocoder, "history", 2, "transcript audio"),
    ],
)
def test_a_planted_fault_is_caught(owner, name, fault, victim, load, monkeypatch):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(AssertionError, match=victim):
        check(load(BASE), BASE)


def test_planted_faults_in_the_tokenizer_and_the_sampler_are_caught(load, monkeypatch):
    monkeypatch.setattr(g2p, "_WORDS", r"\w+|\W")
    with pytest.raises(AssertionError):
        checks.check_ids(small_tokenizer(), committed("qwen3-tts-ids"))
    monkeypatch.setattr(tokens, "penalize", lambda logits, *_: logits)
    with pytest.raises(AssertionError):
        check_sampling(load(PRESETS))
