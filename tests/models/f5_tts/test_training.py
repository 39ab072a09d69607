"""Fine-tuning, against upstream's training pass and against generation."""

import json
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines.models.f5_tts import generate, train
from mlx_engines.runtime import worker
from tests.models.f5_tts import cases, twin
from tests.models.f5_tts.comparison import job_of
from tests.support.others_environment import OTHERS
from tests.support.parity import assert_module_matches, check_committed, committed
from tests.support.training import check_against_reference, clip_of, learner_of, overfit

# Between them, every variant and every way of dropping conditions.
CASES = [("v1-base", "nothing"), ("v1-base", "both"), ("base", "audio"), ("e2-base", "nothing")]


def example_of(model, clips):
    learner, clip = learner_of(model), clip_of(model, clips["loud"], cases.TRANSCRIPT)
    return worker.run(lambda: {name: np.array(array) for name, array in learner.example(clip).items()})


def check(model, clips, variant, dropped):
    example, prefix = example_of(model, clips), f"{variant}/{dropped}/"
    expected = {key.removeprefix(prefix): value for key, value in committed("f5-tts-training").items()}
    np.testing.assert_array_equal(example["ids"], expected["ids"])
    draws = {name: expected[name] for name in ("time", "masked", "drops_audio", "drops_text")}
    check_against_reference(model, example, draws | {"noise": cases.values(3, *example["mel"].shape)}, expected)


@pytest.mark.parametrize(("variant", "dropped"), CASES)
def test_the_loss_and_gradients_are_upstreams(variant, dropped, twins, clips):
    check(twins(variant), clips, variant, dropped)


def test_a_loss_over_all_frames_is_found(twins, clips):
    def unmasked(predicted, target, mask):
        return mx.square(predicted - target).mean()

    with mock.patch.object(train, "squared_error", unmasked), pytest.raises(AssertionError):
        check(twins(), clips, *CASES[0])


def test_spans_and_drops_are_drawn_as_upstream_draws_them():
    least, most, audio, both = committed("f5-tts-training")["v1-base/chances"]

    def drawn():
        learner, example = train.F5Learner(None), {"mel": mx.zeros((1, 100, 1))}
        draws = [learner.draw(example, mx.random.key(seed)) for seed in range(1000)]
        return {name: np.array(mx.stack([own[name] for own in draws])) for name in draws[0]}

    draws = worker.run(drawn)
    shares, edges = draws["masked"].mean(axis=1), np.diff(draws["masked"], prepend=False, append=False)
    assert (shares.min(), shares.max()) == pytest.approx((least, most - 0.01))
    assert (edges.sum(axis=1) == 2).all()
    assert draws["masked"].argmax(axis=1).max() > 25
    assert (draws["drops_audio"] >= draws["drops_text"]).all()
    means = [draws[name].mean() for name in ("drops_text", "drops_audio", "time")]
    assert means == pytest.approx([both, 1 - (1 - both) * (1 - audio), 0.5], abs=0.04)


def respoken(tts, clip, **options):
    """Speaks most of the clip anew. Returns the flow's states, from the noise on, and which frames those are."""
    states, solve = [], generate.solve

    def noting(model, known, ids, options, key):
        states.append(np.array(mx.random.normal(known.shape, key=key)))
        for state in solve(model, known, ids, options, key):
            states.append(np.array(state))
            yield state

    with mock.patch.object(generate, "solve", noting):
        tts.edit(clip, cases.TRANSCRIPT, [(0.32, 1.28)], seed=0, **options)
    frames = np.arange(states[0].shape[1])
    return states, (frames >= 30) & (frames < 120)


@pytest.mark.parametrize("variant", ["v1-base", "e2-base"])
def test_trainings_velocity_is_generations(variant, twins, models, clips):
    learner, example = learner_of(twins(variant)), example_of(twins(variant), clips)
    (_, middle, end), masked = respoken(models(variant), clips["loud"], steps=2, guidance=2, sway=0)

    def guided():
        # Editing generates one frame more than the clip has.
        arrays = {"mel": mx.pad(mx.array(example["mel"]), [(0, 0), (0, 1), (0, 0)]), "ids": mx.array(example["ids"])}
        draws = {"time": mx.array(0.5), "masked": mx.array(masked)}
        drops = (dict.fromkeys(("drops_audio", "drops_text"), mx.array(dropped)) for dropped in (False, True))
        given, without = (learner.velocity(mx.array(middle), arrays, draws | own) for own in drops)
        return np.array(given + 2 * (given - without))

    assert_module_matches(worker.run(guided), (end - middle) / 0.5, variant)


@pytest.mark.reference
def test_a_twin_that_learnt_one_clip_generates_a_mel_much_closer_to_it(tts, twins, clips, tmp_path):
    """It takes a minute. The twin is hardly wider than a mel frame, which bounds how well it can remove noise."""
    report = overfit(twins(), clips["loud"], cases.TRANSCRIPT, tmp_path, steps=500, learning_rate=5e-3, full=True)
    mel = example_of(twins(), clips)["mel"][0]

    def error(model):
        states, masked = respoken(model, clips["loud"], steps=4, guidance=0)
        return np.square(states[-1][0, masked] - mel[masked[:-1]]).mean()

    before, after = error(tts), error(mlx_engines.load(report.path))
    flat = mel[30:120].var(axis=0).mean()  # the error of the clip's mean spectrum
    print(f"squared error: {before:.2f} before, {after:.2f} after, {flat:.2f} for the mean spectrum")
    assert after < min(before / 4, flat)


@pytest.mark.reference
def test_committed_gradients(twins, tmp_path, regenerate):
    outs = {variant: tmp_path / f"{variant}.npz" for variant in twin.VARIANTS}
    jobs = [job_of(twins(v), v, full=False) | {"command": "gradients", "out": str(out)} for v, out in outs.items()]
    OTHERS.run("tests.models.f5_tts.reference_gradients", *map(json.dumps, jobs))
    fresh = {f"{variant}/{key}": value for variant, out in outs.items() for key, value in np.load(out).items()}
    wanted = ("v1-base/chances", *(f"{variant}/{dropped}/" for variant, dropped in CASES))
    check_committed("f5-tts-training", {key: fresh[key] for key in fresh if key.startswith(wanted)}, regenerate)
