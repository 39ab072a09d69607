"""Fine-tuning: against Mizuoto's passes, against generation, and on one clip."""

from dataclasses import replace
from functools import cache

import mlx.core as mx
import numpy as np
import pytest
from mlx.utils import tree_flatten

import mlx_engines
from mlx_engines import Audio
from mlx_engines.contract.training import Setup
from mlx_engines.models.cosyvoice import train
from mlx_engines.models.cosyvoice.config import Repeats
from mlx_engines.models.cosyvoice.tokens import SpeechDecoding
from mlx_engines.networks.s3.flow import FlowMatching
from mlx_engines.networks.s3.hift_stream import HiftStream
from mlx_engines.runtime import worker
from tests.models.cosyvoice import cases_training as cases
from tests.models.cosyvoice.cases import Case
from tests.models.cosyvoice.checks import run_case
from tests.support.examples import example_of
from tests.support.loop import scripted
from tests.support.others_environment import OTHERS
from tests.support.parity import assert_module_matches, check_committed, committed
from tests.support.recorded import outputs_of, section, spying
from tests.support.training import check_against_reference, learner_of, overfit

SLOW = {"marks": pytest.mark.reference}


def clip_for(variant):
    rate = 22_050 if variant.startswith("300m") else 24_000
    return Audio(cases.samples(rate), rate)


@pytest.fixture(scope="module")
def examples(twin):
    return cache(lambda variant: example_of(twin(variant), clip_for(variant), cases.TEXT))


def check(source, variant, example, case):
    expected, (part, chunked, known, conditioned) = committed(f"cosyvoice-{variant}-training"), cases.CASES[case]
    for name in ("ids", "tokens"):
        assert example[name].tolist() == expected[name].tolist()
    assert_module_matches(example["mel"], expected["mel"], "mel")
    assert_module_matches(example["speaker"] / np.linalg.norm(example["speaker"]), expected["speaker"], "speaker")
    draws = {"time": cases.TIME, "noise": cases.noise(example["mel"].shape)}
    draws |= {"chunked": chunked, "known": known, "conditioned": conditioned}
    check_against_reference(source, example, draws, section(expected, case), [part])


@pytest.mark.parametrize(("variant", "case"), [(one, case) for one, own in cases.BY_VARIANT.items() for case in own])
def test_the_loss_and_its_gradients_are_the_references(variant, case, twin, examples):
    check(twin(variant), variant, examples(variant), case)


def test_chunks_of_the_wrong_length_fail_the_comparison(twin, examples, monkeypatch):
    monkeypatch.setattr(train, "FRAMES_PER_TOKEN", 1)
    with pytest.raises(AssertionError):
        check(twin("3"), "3", examples("3"), "chunked")


@pytest.mark.reference
@pytest.mark.parametrize("variant", cases.BY_VARIANT)
def test_the_committed_outputs_are_the_references(variant, twin, regenerate):
    check_committed(
        f"cosyvoice-{variant}-training",
        outputs_of(OTHERS, f"{__package__}.reference_training", twin(variant), variant),
        regenerate,
    )


def test_the_flows_choices_have_upstreams_odds(twin):
    learner = learner_of(twin("3"))

    def draw():
        draws = [learner.draw({"mel": np.zeros((1, 10, 1))}, mx.random.key(seed)) for seed in range(1000)]
        return (np.array([own[name].item() for own in draws]) for name in ("conditioned", "chunked", "known"))

    conditioned, chunked, known = worker.run(lambda: list(draw()))
    assert [conditioned.mean(), chunked.mean()] == pytest.approx([0.8, 0.5], abs=0.04)
    assert np.bincount(known) / 1000 == pytest.approx([5 / 8, 1 / 8, 1 / 8, 1 / 8], abs=0.04)


def speak(tts, text, tokens, **options):
    """The speech tokens, the logits that they were chosen by, and their mel."""
    with spying(HiftStream, "push") as pushed:
        _, spoken, _, logits = run_case(tts, Case(text, None, options, tokens))
    return spoken, logits, np.concatenate([call.args[1] for call in pushed], axis=1)


@pytest.fixture(scope="module")
def nudged(twin, tmp_path_factory):
    """By variant, a model with the new preset after one step of the defaults, and the example of its clip."""

    @cache
    def tune(variant):
        source, folder = twin(variant), tmp_path_factory.mktemp("nudged")
        report = overfit(source, clip_for(variant), cases.TEXT, folder, steps=1, voice_name="me")
        return mlx_engines.load(report.path), example_of(source, folder / "data/0.wav", cases.TEXT)

    return tune


@pytest.mark.parametrize("variant", ["3", "300m-sft", *(pytest.param(slow, **SLOW) for slow in ("2", "300m-instruct"))])
def test_trainings_logits_and_velocities_are_generations(variant, nudged):
    tts, example = nudged(variant)
    with spying(FlowMatching, "integrate") as solved:
        tokens, logits, mel = speak(tts, cases.TEXT, 45, steps=1)
    assert len(tokens) > 40  # a stream's second chunk, and in version 1 a middle between the ends
    learner = train.CosyVoiceLearner(Setup(tts._model.network, None, None, ()))

    def compare():
        given = {name: mx.array(x) for name, x in (example | {"tokens": [tokens]}).items()}
        assert_module_matches(learner.logits(given)[: len(tokens)], logits[: len(tokens)], "logits")
        noise = mx.concatenate([call.args[2] for call in solved], axis=1)
        draws = {"time": mx.array(0.0), "known": 0, "chunked": True}
        guided, free = (learner.velocity(given, draws | {"conditioned": own}, noise) for own in (True, False))
        assert_module_matches(noise + guided + 0.7 * (guided - free), mel, "the mel after one step")

    worker.run(compare)


def test_the_new_preset_joins_the_others_and_the_flow_is_left_alone(nudged, shared):
    (tts, example), base = nudged("300m-sft"), shared("300m-sft")
    ours, theirs = tts._model.network, base._model.network
    assert tts._model.bundle.manifest.voices == (*base._model.bundle.manifest.voices, "me")
    assert_module_matches(ours.presets, [*np.array(theirs.presets), example["speaker"]], "presets")
    for (name, one), (_, other) in zip(*(tree_flatten(own.flow.parameters()) for own in (ours, theirs)), strict=True):
        assert np.array_equal(one, other), name


@pytest.mark.parametrize(("variant", "steps"), [("3", 30), *(pytest.param(slow, 80, **SLOW) for slow in ("2", "300m"))])
def test_a_tuned_model_speaks_its_clip(variant, steps, twin, nudged, tmp_path):
    source, clip = twin(variant), clip_for(variant)
    report = overfit(source, clip, "Row.", tmp_path, steps=steps, learning_rate=4e-3, parts="lm,flow", full=True)
    tts, example = mlx_engines.load(report.path), example_of(source, tmp_path / "data/0.wav", "Row.")
    # The sampler bars a token that is among the last ten, and a twin's tokenizer repeats itself.
    decoding = tts._model.engine.decoding
    decoding._config = replace(decoding._config, repeats=Repeats(window=10, most=11))
    tokens, _, after = speak(tts, "Row.", 100, steps=4)
    assert tokens == example["tokens"][0].tolist()
    with scripted(SpeechDecoding, tokens):
        *_, before = speak(nudged(variant)[0], "Row.", 100, steps=4)
    errors = [np.square(mel - example["mel"]).mean() for mel in (before, after)]
    print(f"squared error of the mel: {errors[0]:.2f} before, {errors[1]:.2f} after")
    assert errors[1] < errors[0] / 4
