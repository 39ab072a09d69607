"""Small twins of both releases against the committed outputs of NeMo."""

from dataclasses import replace
from functools import cache

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines.converters.models import magpie_config
from mlx_engines.generation import guidance
from mlx_engines.models.magpie import codec, model, prior
from mlx_engines.models.magpie import generate as engine
from mlx_engines.nn.activations import gelu, snake
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.streaming import Carry
from tests.models.magpie import cases, checks
from tests.models.magpie.twin import VARIANTS
from tests.support.compute import load_untuned
from tests.support.graphs import plain_loops
from tests.support.parity import assert_module_matches, committed

BOTH = "guidance and prior"
# What does not depend on the frames in a step is checked on the default release alone.
SPOKEN = [("v2602", name) for name in cases.SMALL] + [
    ("v2607", name) for name in (*cases.TRACED, "sampled", "all at once", "capped", "kept going")
]


@cache
def expected(variant="v2602"):
    return committed(f"magpie-{variant}")


@pytest.mark.parametrize("name", cases.TRACED)
@pytest.mark.parametrize("variant", VARIANTS)
def test_stages_match(variant, name, exact):
    checks.check_stages(exact(variant), name, expected(variant))


@pytest.mark.parametrize("native", [False, True], ids=["taps", "native"])
def test_the_codec_matches_and_streams(native, archive):
    tts = load_untuned(archive(), "fp32") if native else mlx_engines.load(archive(), quantize="fp32")
    checks.check_codec(tts, expected())
    codes, carry = mx.array(cases.codec_codes()), Carry()
    pieces = [tts._model.network.decode(piece, carry) for piece in mx.split(codes, [1], axis=1)]
    assert_module_matches(mx.concatenate(pieces, axis=1), expected()["codec"], "streamed codec")


@pytest.mark.parametrize(("variant", "name"), SPOKEN)
def test_speech_matches(variant, name, exact):
    case = cases.SMALL[name]
    checks.check_speech(exact(variant, **case.config), name, case, expected(variant))


def test_the_cases_reach_every_way_of_stopping():
    def ending(variant, name):
        theirs = checks.of_case(expected(variant), name)
        return len(theirs["codes"]), *((theirs[key][-1] == cases.STOP_CODE).sum() for key in ("sampled", "likeliest"))

    frames, sampled, likeliest = ending("v2602", BOTH)
    assert likeliest and not sampled
    assert ending("v2602", "kept going")[0] >= 51 > frames
    assert ending("v2602", "held to a long text")[0] > frames
    assert ending("v2602", "held to a short text")[1:] == (8, 8)  # forced
    assert ending("v2602", "capped") == (4, 0, 0)
    frames, sampled, likeliest = ending("v2607", "neither")
    assert sampled and not likeliest
    assert frames % 2 == 1  # between the two frames of a step


@pytest.mark.parametrize("rule", cases.STOP_RULES)
def test_stop_rules_match(rule, exact, monkeypatch):
    network = exact()._model.engine
    monkeypatch.setattr(network, "facts", replace(network.facts, **magpie_config._STOP_RULES[rule]))
    frames = [[*network.stops(*mx.array(trial)).tolist(), True].index(True) for trial in cases.stop_trials()]
    assert frames == expected()[f"stop/{rule}"].tolist()
    assert set(frames) == {0, 1, 2}


def check_prior(tts, variant, tokens, floor, lookahead):
    ours = prior.Prior(tokens, floor, lookahead, tts._model.engine.facts.attention_sink_threshold)
    for alignment, theirs in zip(cases.alignments(tokens), expected(variant)[f"prior/{tokens}"], strict=True):
        ours.follow(mx.array(alignment))
        weights, theirs = np.exp(ours.bias), theirs + np.finfo("f").tiny
        np.testing.assert_allclose(weights / weights.sum(), theirs / theirs.sum(), atol=1e-6, err_msg="prior")


@pytest.mark.parametrize("settings", cases.PRIOR_SETTINGS, ids=str)
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_prior_matches(variant, settings, exact):
    check_prior(exact(variant), variant, *settings)


def test_the_prior_fails_with_the_other_releases_sink_threshold(exact):
    with pytest.raises(AssertionError, match="prior"):
        check_prior(exact("v2602"), "v2607", *cases.PRIOR_SETTINGS[-1])


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_bundle_without_a_sink_threshold_gets_its_releases(variant, archive, tmp_path, monkeypatch):
    inference = magpie_config.inference

    def without_it(*arguments):
        defaults, rules, layers = inference(*arguments)
        rules.pop("attention_sink_threshold", None)
        return defaults, rules, layers

    monkeypatch.setattr(magpie_config, "inference", without_it)
    tts = mlx_engines.load(mlx_engines.convert("magpie", archive(variant), output=tmp_path, quantize="fp32").path)
    check_prior(tts, variant, *cases.PRIOR_SETTINGS[-1])
    checks.check_speech(tts, BOTH, cases.SMALL[BOTH], expected(variant))


def test_an_archives_own_sink_threshold_wins_over_its_releases(exact):
    check_prior(exact("v2602", attention_sink_threshold=4), "v2607", *cases.PRIOR_SETTINGS[-1])
    assert exact("v2607", attention_sink_threshold=6)._model.engine.facts.attention_sink_threshold == 6


@pytest.mark.parametrize("constant", ["_ADVANCE", "_SUPPRESS", "_TAIL", "_SHORT"])
def test_a_planted_fault_in_the_prior_is_caught(constant, exact, monkeypatch):
    monkeypatch.setattr(prior, constant, getattr(prior, constant) + 1)
    with pytest.raises(AssertionError, match="prior"):
        for settings in cases.PRIOR_SETTINGS:
            check_prior(exact(), "v2602", *settings)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "victim"),
    [
        (model, "gelu_tanh", gelu, "text"),
        (model, "with_blank", lambda x, branches: mx.concatenate([x] * branches), "hidden"),
        (
            model.Magpie,
            "new_local_cache",
            lambda self: DecoderCache([None] * len(self.local.transformer.blocks)),
            "local",
        ),
        (codec, "_SLOPE", 0.0101, "codec"),
    ],
)
def test_a_planted_fault_in_a_stage_is_caught(owner, name, fault, victim, archive, monkeypatch):
    monkeypatch.setattr(owner, name, fault)
    tts = mlx_engines.load(archive(), quantize="fp32")
    with pytest.raises(AssertionError, match=victim):
        checks.check_codec(tts, expected())
        checks.check_stages(tts, "guidance", expected())


@pytest.mark.parametrize(
    ("owner", "name", "fault", "variant", "case"),
    [
        (guidance, "guide", lambda conditioned, *_: conditioned, "v2602", "guidance"),
        (prior.Prior, "follow", lambda self, alignment: None, "v2602", "prior"),
        (engine, "keep_top_k", lambda logits, k: logits, "v2602", "sampled"),
        (prior.Prior, "at_end", mx.array(True), "v2602", "held to a long text"),
        (engine, "_OVERSTAY", 21, "v2602", "held to a short text"),
        (
            engine.MagpieDecoding,
            "stops",
            lambda self, _, likeliest: (likeliest == 2017).any(axis=-1),
            "v2607",
            "neither",
        ),
    ],
)
def test_a_planted_fault_in_the_loop_is_caught(owner, name, fault, variant, case, exact, monkeypatch):
    tts = exact(variant, **cases.SMALL[case].config)
    monkeypatch.setattr(owner, name, fault)
    with plain_loops(), pytest.raises(AssertionError, match="codes"):
        checks.check_speech(tts, case, cases.SMALL[case], expected(variant))


@pytest.mark.parametrize("quantize", ["int4", "int8"])
def test_packed_weights_give_what_expanded_ones_do(quantize, archive):
    packed, expanded = (
        checks.teacher_forced(
            mlx_engines.load(archive("v2607"), quantize=quantize, packed=packed), "neither", expected("v2607")
        )
        for packed in (True, False)
    )
    for key, value in expanded.items():
        assert_module_matches(packed[key], value, key)
    theirs = expected("v2607")["neither/hidden"]
    assert 1e-4 < np.std(packed["hidden"] - theirs) / theirs.std() < {"int4": 0.3, "int8": 0.03}[quantize]


@pytest.mark.parametrize("alpha", [0.0, 1e-7, -1e-7])
def test_snake_stays_finite_in_half_precision(alpha):
    alpha = mx.full(2, alpha, mx.float16)
    np.testing.assert_allclose(snake(mx.array([-300.0, 2.0], mx.float16), alpha, alpha), [-300, 2], rtol=1e-3)
