"""Small twins against what the qwen-tts package made of them."""

import json

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.g2p.models import qwen3_tts as g2p
from mlx_engines.generation.dual import complete_frame
from mlx_engines.models.qwen3_tts import codec, speaker, talker
from mlx_engines.models.qwen3_tts.prompt import Prompt, Voice
from mlx_engines.networks import hifigan
from mlx_engines.networks.codecs import quantizer, window_transformer
from mlx_engines.networks.codecs import vocoder as shared_codec
from mlx_engines.nn.activations import Snake
from mlx_engines.nn.streaming import Carry
from tests.models.qwen3_tts import cases, checks
from tests.models.qwen3_tts import twin as twins
from tests.support.forms import form_with
from tests.support.graphs import refused_by_metal, trace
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
    with form_with(native_convs=True):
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
    assert list(network.config["languages"]) == list(cases.LANGUAGES)
    for language, tag in network.config["languages"].items():
        prefix = Prompt(network.talker, network.config, Voice(tag)).prefix()
        assert_module_matches(prefix[0, 5], expected[language], language)


def test_speech_ends_where_upstreams_does(load):
    expected, case = committed(f"qwen3-tts-{PRESETS}")["stop.codes"], cases.CASES[PRESETS]["preset"]
    assert 2 < len(expected) < 400
    _, frames, *_ = checks.speak(load(PRESETS), case["text"], **checks.options_of(case), max_frames=400)
    assert frames.tolist() == expected.tolist()


def check_sampling(tts):
    expected = checks.section(committed(f"qwen3-tts-{PRESETS}"), "sampled")
    sampler = talker.Sampler(tts._model.network.talker, None, cases.SAMPLING)
    for step, (logits, scores) in enumerate(zip(expected["first_logits"], expected["scores"], strict=True)):
        ours = np.nan_to_num(np.array(sampler.scores(0, mx.array(logits), step)), neginf=cases.RULED_OUT)
        np.testing.assert_allclose(ours, scores, atol=1e-5)
        sampler.seen |= sampler.choices == int(expected["first_codes"][step])


def test_sampling_keeps_the_codes_that_upstreams_keeps(load):
    check_sampling(load(PRESETS))


def test_codes_are_drawn_in_proportion(load):
    options = {"subtalker_temperature": 0.5, "subtalker_top_k": 3, "subtalker_top_p": 1}
    sampler = talker.Sampler(load(PRESETS)._model.network.talker, None, options)
    logits = mx.broadcast_to(mx.log(mx.array([1.0, 2, 3, 4])), (20_000, 4))
    counts = np.bincount(sampler.pick(1, logits, mx.random.key(0)).tolist())
    np.testing.assert_allclose(counts / 20_000, np.array([0, 4, 9, 16]) / 29, atol=0.01)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "victim"),
    [
        (speaker, "_HOP", 255, "speaker encoder"),
        (speaker, "tanh", lambda x: x, "speaker encoder"),
        (codec, "elu", lambda x: mx.maximum(x, 0), "codec encoder"),
        (quantizer._Codebook, "encode", lambda book, x: mx.argmax(x @ book.vectors.T, axis=-1), "sample codes"),
        (talker, "silu", mx.sigmoid, "prompt"),
        (talker.Sampler, "large_input", lambda own, frame, _: own.talker.embed_frames(frame), "talker"),
        (talker.Sampler, "small_input", lambda own, _, code: own.talker.codes(code), "later_logits"),
        (window_transformer, "_HIDDEN", -5.0, "codec"),
        (hifigan, "Snake", lambda alpha, beta: Snake(beta, alpha), "audio"),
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
    monkeypatch.setattr(talker, "penalize", lambda logits, *_: logits)
    with pytest.raises(AssertionError):
        check_sampling(load(PRESETS))


@pytest.mark.parametrize("packed", [False, True])
def test_a_frame_never_waits_and_nothing_is_refused_by_metal(packed, gpu_convolutions, load, monkeypatch):
    network = load("1.7b-base", quantize="int8", packed=packed)._model.network
    own, options = network.talker, network.sampling({"top_p": 0.9})

    def frame(embedding, frames, keys):
        prompt = Prompt(own, network.config, Voice(None, embedding=embedding, transcript=[1, 2], frames=frames))
        rest, script = prompt.rest([3, 4])
        sampler, carry = talker.Sampler(own, script, options), Carry()
        hidden = own.large(mx.concatenate([prompt.prefix(), rest], axis=1), own.large.new_caches())[:, -1:]
        code, stop = sampler.first_code(hidden, 0, keys[0])
        codes = complete_frame(own.small, sampler, hidden, code, keys)
        return stop, sampler.large_input(codes, 0), network.codec(codes, carry), *carry.held.values()

    def voice(samples):
        return network.speaker_encoder(speaker.log_mel(samples)), network.encoder.quantize(
            network.encoder.latents(samples)
        )

    keys = mx.random.split(mx.random.key(0), 4)
    primitives = trace(frame, mx.ones((1, 1, 128)), mx.ones((1, 5, 4), mx.int32), keys)
    assert ("QuantizedMatmul" in {primitive["name"] for primitive in primitives}) == packed
    monkeypatch.setattr(mx, "eval", lambda *_: None)  # the encoder evaluates between its stages
    assert refused_by_metal([*primitives, *trace(voice, mx.ones((1, 4000)))]) == []
