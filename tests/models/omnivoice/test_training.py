"""Fine-tuning: against upstream's pass, against generation, and on one clip."""

from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines import Audio
from mlx_engines.models.omnivoice import train, unmasking
from mlx_engines.models.omnivoice.generate import OmniVoiceEngine
from mlx_engines.runtime import worker
from tests.models.omnivoice import cases_training as cases
from tests.models.omnivoice.cases import RATE
from tests.models.omnivoice.environment import OMNIVOICE
from tests.support.examples import example_of
from tests.support.parity import assert_module_matches, check_committed, committed
from tests.support.recorded import outputs_of, section, spying
from tests.support.training import check_against_reference, learner_of, overfit

CLIP = Audio(cases.samples(), RATE)


@pytest.fixture(scope="module")
def example(source):
    return example_of(source, CLIP, cases.TEXT, "en")


@pytest.fixture(scope="module")
def learner(source):
    return learner_of(source)


def check(source, learner, example, case):
    expected, (drop, heard, language, share) = committed("omnivoice-training"), cases.CASES[case]
    assert example["codes"].tolist() == expected["codes"].tolist()
    uniforms = iter([[drop, language, heard, share], cases.uniforms(*example["codes"].shape[1:])])
    with mock.patch.object(mx.random, "uniform", lambda **_: mx.array(next(uniforms))):
        draws = worker.run(lambda: {k: np.array(x) for k, x in learner.draw(example, mx.random.key(0)).items()})
    check_against_reference(source, example, draws, section(expected, case))


@pytest.mark.parametrize("case", cases.CASES)
def test_the_loss_and_its_gradients_are_the_references(case, source, learner, example):
    check(source, learner, example, case)


def test_codebooks_of_equal_weight_fail_the_comparison(source, learner, example, monkeypatch):
    monkeypatch.setattr(train, "_CODEBOOK_WEIGHTS", (1,) * 8)
    with pytest.raises(AssertionError):
        check(source, learner, example, "named")


@pytest.mark.reference
def test_the_committed_outputs_are_the_references(source, regenerate):
    check_committed(
        "omnivoice-training", outputs_of(OMNIVOICE, f"{__package__}.reference_training", source), regenerate
    )


def test_a_language_that_the_user_did_not_name_is_not_taught(source, example):
    assert example_of(source, CLIP, cases.TEXT)["ids_with_language"].tolist() == example["ids"].tolist()


@pytest.mark.parametrize("language", ["en", None])
def test_trainings_logits_are_generations(language, tts, learner, example):
    with spying(unmasking, "reveal") as rounds:
        tts.synthesize(cases.TEXT, language=language, duration=1, steps=4, time_shift=1, guidance=2)

    def compare():
        codes, guided, _, mask = rounds[2].args[:4]
        given = {name: mx.array(x) for name, x in example.items()} | {"codes": codes}
        draws = {"masked": codes == mask, "names_language": bool(language)}
        with_text, without = (learner.logits(given, draws | {"conditioned": own}) for own in (True, False))
        assert_module_matches(with_text + 2 * (with_text - without), guided, "guided logits")

    worker.run(compare)


@pytest.mark.parametrize(
    ("options", "share"),
    [
        ({"steps": 100, "learning_rate": 1e-2, "full": True}, 0.75),
        pytest.param({"steps": 250, "learning_rate": 6e-3}, 1, marks=pytest.mark.reference),
    ],
)
def test_a_tuned_model_speaks_its_clip(options, share, source, tmp_path):
    report = overfit(source, CLIP, cases.TEXT, tmp_path, language="en", **options)
    codes = example_of(source, tmp_path / "data/0.wav", cases.TEXT)["codes"]
    with spying(OmniVoiceEngine, "_decoded") as decoded:
        # So few steps teach the branch without text too little to guide by.
        mlx_engines.load(report.path).synthesize(
            cases.TEXT, language="en", duration=codes.shape[1] / 25, guidance=0, seed=0
        )
    same = np.equal(decoded[0].args[1], codes).mean()
    print(f"{same:.0%} of {codes.size} codes")
    assert same >= share
