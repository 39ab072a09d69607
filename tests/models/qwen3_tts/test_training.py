"""Fine-tuning: against upstream's passes, against generation, and on one clip."""

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines import Audio, InputError
from mlx_engines.contract.training import Setup
from mlx_engines.generation import dual
from mlx_engines.models.qwen3_tts import train
from mlx_engines.models.qwen3_tts.tokens import TalkerDecoding
from mlx_engines.runtime import worker
from tests.models.qwen3_tts import cases_training as cases
from tests.models.qwen3_tts import checks
from tests.support.examples import example_of
from tests.support.others_environment import OTHERS
from tests.support.parity import assert_module_matches, check_committed, committed
from tests.support.recorded import outputs_of, spying
from tests.support.training import check_against_reference, overfit

BASES = ("0.6b-base", "1.7b-base")
CLIP = Audio(cases.samples(), cases.RATE)


def check(source, expected):
    example = example_of(source, CLIP, cases.TEXT)
    assert example["ids"].tolist() == expected["ids"].tolist()
    assert example["frames"].tolist() == expected["frames"].tolist()
    assert_module_matches(example["speaker"][0, 0], expected["speaker"], "speaker")
    check_against_reference(source, example, {}, expected)


@pytest.mark.parametrize("variant", BASES)
def test_the_loss_and_its_gradients_are_the_references(variant, twin):
    check(twin(variant), committed(f"qwen3-tts-{variant}-training"))


def test_labels_that_are_shifted_twice_fail_the_comparison(twin, monkeypatch):
    right = train.cross_entropy
    monkeypatch.setattr(train, "cross_entropy", lambda logits, targets: right(logits[:-1], targets[1:]))
    with pytest.raises(AssertionError):
        check(twin(BASES[0]), committed(f"qwen3-tts-{BASES[0]}-training"))


@pytest.mark.reference
@pytest.mark.parametrize("variant", BASES)
def test_the_committed_outputs_are_the_references(variant, twin, regenerate):
    fresh = outputs_of(OTHERS, f"{__package__}.reference_training", twin(variant))
    check_committed(f"qwen3-tts-{variant}-training", fresh, regenerate)


@pytest.fixture(scope="module", params=[BASES[0], pytest.param(BASES[1], marks=pytest.mark.reference)])
def tuned(request, twin, tmp_path_factory):
    """A model that has learnt the clip, with LoRA for one size and in full for the other, and the clip's example."""
    source, folder = twin(request.param), tmp_path_factory.mktemp("tuned")
    options = {"steps": 40, "learning_rate": 4e-3, "full": request.param != BASES[0], "voice_name": "me"}
    report = overfit(source, CLIP, cases.TEXT, folder, **options)
    return mlx_engines.load(report.path), example_of(source, folder / "data/0.wav", cases.TEXT)


def test_a_tuned_model_speaks_its_clip_in_its_preset(tuned):
    tts, example = tuned
    _, frames, _ = checks.speak(tts, cases.TEXT, voice="me", temperature=0)
    assert frames.tolist() == example["frames"].tolist()
    with pytest.raises(InputError, match="customvoice cannot clone"):
        tts.synthesize(cases.TEXT, voice_sample=CLIP)


def test_trainings_logits_are_generations(tuned):
    tts, example = tuned
    with spying(TalkerDecoding, "constrain") as firsts, spying(dual, "draw_rows") as laters:
        _, frames, job = checks.speak(tts, "Row on.", language="de", seed=1, temperature=2, max_frames=6)
    network = tts._model.network
    spoken = example | {"ids": job.tokens.ids, "frames": frames, "language": network.config.languages["de"]}
    learner = train.Qwen3TtsLearner(Setup(network, None, None, ()))

    def logits():
        return [np.array(x) for x in learner.logits({name: mx.array(x) for name, x in spoken.items()})]

    first, later = worker.run(logits)
    assert_module_matches(first[:6], [np.ravel(call.args[2]) for call in firsts[:6]], "first codebook")
    later = later.reshape(-1, later.shape[-1])
    assert_module_matches(later, [np.ravel(call.args[1]) for call in laters[: len(later)]], "later codebooks")


@pytest.mark.parametrize("variant", ["0.6b-customvoice", "1.7b-customvoice", "1.7b-voicedesign"])
def test_a_model_without_encoders_is_refused_by_name(variant, twin, tmp_path):
    with pytest.raises(InputError, match=f"qwen3-tts-{variant} .* cannot be fine-tuned; use .*0.6b-base"):
        overfit(twin(variant), CLIP, cases.TEXT, tmp_path)
