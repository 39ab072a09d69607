"""IndexTTS against the committed outputs of Mizuoto, from text and a clip to audio."""

from dataclasses import replace
from unittest import mock

import pytest

from mlx_engines.models.indextts import conditioning, emotion, generate, spec
from mlx_engines.models.indextts.config import VERSIONS
from mlx_engines.models.indextts.emotion_weights import EMOTIONS
from mlx_engines.nn.norm import LayerNorm
from tests.models.indextts import cases, checks, twin_gpt
from tests.support.parity import committed


def expected(version):
    return committed(f"indextts-{version}")


@pytest.mark.parametrize("version", cases.CASES)
def test_the_gpt_and_its_encoders(version, shared):
    checks.check_modules(shared(version), expected(version))


@pytest.mark.parametrize(("version", "name"), [(version, name) for version, own in cases.CASES.items() for name in own])
def test_text_and_a_clip_to_audio(version, name, shared):
    checks.check_case(shared(version), name, cases.CASES[version][name], expected(version))


@pytest.mark.parametrize("version", cases.CASES)
def test_the_cases_stop_by_themselves_and_at_their_limits(version):
    ends = {expected(version)[f"{name}.codes"][-1] == twin_gpt.STOP for name in cases.CASES[version]}
    assert ends == {True, False}


@pytest.mark.parametrize("version", cases.CASES)
def test_defaults_and_limits(version, shared):
    theirs = {name.removeprefix("constants."): x.tolist() for name, x in expected(version).items()}
    model = shared(version)._model
    options = generate.IndexTtsEngine(model.network, model.bundle, model.compute).options({})
    for name in ("temperature", "top_k", "top_p", "repetition_penalty", "length_penalty"):
        assert getattr(options, name) == theirs[name]
    assert (options.beams, VERSIONS[version].most_codes) == (theirs["num_beams"], theirs["max_new_tokens"])
    assert (list(EMOTIONS), spec._HEARD_SECONDS) == (theirs["emotions"], theirs["heard"])
    parts = [model.network[name] for name in ("gpt", "speaker", "emotion") if name in model.network]
    assert [own.eps for part in parts for own in part.modules() if isinstance(own, LayerNorm)] == theirs["epsilons"]
    assert [generate.without_long_silence(own) for own in cases.SILENCES] == [theirs["silence0"], theirs["silence1"]]


def test_a_fault_in_an_encoder_is_noticed(shared):
    with mock.patch.object(conditioning, "gelu", conditioning.silu), pytest.raises(AssertionError, match="speaker"):
        checks.check_modules(shared("2"), expected("2"))


@pytest.mark.parametrize("fault", ["position", "weights", "fade"])
def test_a_fault_on_the_way_to_audio_is_noticed(fault, shared):
    gpt = shared("2")._model.network.gpt
    patch = {
        "position": mock.patch.dict(gpt.__dict__, config=replace(gpt.config, skips_a_position=False)),
        "weights": mock.patch.object(generate, "with_weights", lambda *given: emotion.with_weights(*given[:3], 1)),
        "fade": mock.patch.object(generate, "_FADE_SECONDS", 0.01),
    }
    with patch[fault], pytest.raises(AssertionError):
        checks.check_case(shared("2"), "weights", cases.CASES["2"]["weights"], expected("2"))
