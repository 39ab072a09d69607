"""Fine-tuning: against upstream's pass, against generation, and on one clip."""

from functools import cache
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines import Audio, InputError
from mlx_engines.models.voxcpm import lm
from mlx_engines.models.voxcpm.flow import flow_times
from mlx_engines.models.voxcpm.local import PatchDiT
from mlx_engines.runtime import worker
from tests.models.voxcpm import cases_training as cases
from tests.models.voxcpm import checks, twin
from tests.models.voxcpm.cases import Sample
from tests.models.voxcpm.environment import VOXCPM
from tests.support.examples import example_of
from tests.support.parity import assert_module_matches, check_committed, committed
from tests.support.recorded import outputs_of
from tests.support.training import check_against_reference, learner_of, overfit


@pytest.fixture(scope="module")
def sources(twins, tmp_path_factory):
    """The usual 0.5B twin has a mean flow, which no release has."""
    config = twin.config_of("0.5b", False) | {"dit_mean_mode": False}
    plain = cache(lambda: twin.write(tmp_path_factory.mktemp("voxcpm"), "0.5b", config=config))
    return lambda variant: plain() if variant == "0.5b" else twins(variant)


def clip_for(variant):
    rate = 44_100 if variant == "1.5" else 16_000
    return Audio(cases.samples(rate), rate)


def check(source, variant):
    expected, example = committed(f"voxcpm-{variant}-training"), example_of(source, clip_for(variant), cases.TEXT)
    assert example["ids"].tolist() == expected["ids"].tolist()
    assert_module_matches(example["patches"], expected["patches"], "patches")
    _, noise = cases.normals(example["patches"].shape)
    draws = {"conditioned": cases.conditioned(len(noise)), "times": expected["times"], "noise": noise}
    check_against_reference(source, example, draws, expected)


@pytest.mark.parametrize("variant", twin.VARIANTS)
def test_the_loss_and_its_gradients_are_the_references(variant, sources):
    check(sources(variant), variant)


def test_rounding_that_stops_gradients_fails_the_comparison(sources, monkeypatch):
    quantize = lm.ScalarQuantizer.__call__
    monkeypatch.setattr(lm.ScalarQuantizer, "__call__", lambda self, x, _: quantize(self, x, False))
    with pytest.raises(AssertionError):
        check(sources("2"), "2")


@pytest.mark.reference
@pytest.mark.parametrize("variant", twin.VARIANTS)
def test_the_committed_outputs_are_the_references(variant, sources, regenerate):
    check_committed(
        f"voxcpm-{variant}-training",
        outputs_of(VOXCPM, f"{__package__}.reference_training", sources(variant)),
        regenerate,
    )


def test_times_and_dropped_conditions_are_drawn_as_upstream_draws_them(sources):
    expected, learner = committed("voxcpm-2-training"), learner_of(sources("2"))
    normals = iter(cases.normals(expected["patches"].shape))

    def draw(patches):
        return {name: np.array(x) for name, x in learner.draw({"patches": patches}, mx.random.key(0)).items()}

    with mock.patch.object(mx.random, "normal", lambda shape, loc=0, **_: mx.array(next(normals)) + loc):
        assert_module_matches(worker.run(lambda: draw(expected["patches"]))["times"], expected["times"], "times")
    dropped = 1 - worker.run(lambda: draw(np.zeros((10_000, 1, 1))))["conditioned"].mean()
    assert dropped == pytest.approx(expected["unconditioned"], abs=0.01)


@pytest.mark.parametrize("variant", twin.VARIANTS)
def test_trainings_velocities_and_logits_are_generations(variant, sources):
    tts, learner = mlx_engines.load(sources(variant), quantize="fp32"), learner_of(sources(variant))
    flows, stops = [], []

    def noting(method, calls):
        return lambda self, x, *rest: calls.append((x, method(self, x, *rest))) or calls[-1][1]

    with (
        mock.patch.object(PatchDiT, "__call__", noting(PatchDiT.__call__, flows)),
        mock.patch.object(lm.LanguageModels, "stop_logits", noting(lm.LanguageModels.stop_logits, stops)),
    ):
        _, (row,) = checks.speak(tts, Sample((cases.TEXT,), options={"steps": 3, "max_frames": 4}))
    ids = tts._model.engine._tokenizer.ids(cases.TEXT)

    def compare():
        example = {"ids": mx.array(ids), "patches": mx.concatenate(row.patches)}
        noisy, velocities = (mx.stack(list(side), axis=1) for side in zip(*flows[1::2], strict=True))  # second steps
        for branch, conditioned in enumerate((True, False)):
            draws = {"conditioned": mx.full(4, conditioned), "times": mx.full(4, float(flow_times(3)[1]))}
            velocity, stop = learner.predict(example, draws, noisy[branch])
            assert_module_matches(velocity, velocities[branch], "velocity")
        assert_module_matches(stop, [np.ravel(logits) for _, logits in stops], "stop")

    worker.run(compare)


def learn_and_speak(source, variant, folder, **options):
    """The clip's latents, and the model's before and after it was tuned on them."""
    report = overfit(source, clip_for(variant), cases.TEXT, folder, **options)
    clip = example_of(source, folder / "data/0.wav", cases.TEXT)["patches"]
    sample = Sample((cases.TEXT,), options={"cfg_scale": 1, "max_frames": len(clip) + 1})
    models = mlx_engines.load(source, quantize="fp32"), mlx_engines.load(report.path)
    return clip, *(np.concatenate(checks.speak(tts, sample)[1][0].patches) for tts in models)


def error(spoken, clip):
    return np.square(spoken[: len(clip)] - clip[: len(spoken)]).mean()


def test_a_tuned_model_speaks_much_nearer_to_its_clip(sources, tmp_path):
    clip, before, after = learn_and_speak(sources("2"), "2", tmp_path, steps=40, learning_rate=6e-3, full=True)
    print(f"squared error of the latents: {error(before, clip):.3f} before, {error(after, clip):.3f} after")
    assert error(after, clip) < error(before, clip) / 5


RUNS_ON = pytest.mark.xfail(reason="it learns the latents, but does not stop with the clip", strict=True)


@pytest.mark.reference
@pytest.mark.parametrize(("variant", "steps"), [("2", 800), ("1.5", 1400), pytest.param("0.5b", 800, marks=RUNS_ON)])
def test_longer_training_learns_the_clips_own_latents_and_its_end(variant, steps, sources, tmp_path):
    clip, before, after = learn_and_speak(
        sources(variant), variant, tmp_path, steps=steps, learning_rate=3e-3, full=True
    )
    print(
        f"{error(before, clip):.3f} before and {error(after, clip):.4f} after; the clip's variance is {clip.var():.4f}"
    )
    assert len(after) == len(clip)
    assert error(after, clip) < clip.var() / 2


def test_a_mean_flow_is_refused(twins, tmp_path):
    with pytest.raises(InputError, match=r"voxcpm-0\.5b has a mean flow"):
        overfit(twins("0.5b"), clip_for("0.5b"), cases.TEXT, tmp_path)
