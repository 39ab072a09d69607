"""Fine-tuning, against transformers' training pass."""

import json
from dataclasses import replace
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines.contract.training import Clip
from mlx_engines.models.whisper import train
from mlx_engines.runtime import worker
from tests.models.whisper import twin
from tests.models.whisper.cases import CLIPS, SENTENCES
from tests.models.whisper.checks import checkpoint
from tests.support.environments import PIPER
from tests.support.parity import assert_module_matches, check_committed, committed
from tests.support.training import base_of, check_against_reference, learner_of, overfit, stepper


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return twin.write(tmp_path_factory.mktemp("whisper-twin"))


@pytest.fixture(scope="module")
def example(model):
    return example_of(model)


def example_of(model, number=0):
    learner, clip = learner_of(model), Clip(mlx_engines.read_audio(CLIPS[number]), SENTENCES[number], "en")
    return worker.run(lambda: {name: np.array(array) for name, array in learner.example(clip).items()})


def reference(folder, command, model, example, number=0, environment=PIPER):
    ids = json.dumps([*example["opening"][0].tolist(), *example["targets"][0].tolist()])
    environment.run("tests.models.whisper.reference_training", command, folder / "out.npz", model, CLIPS[number], ids)
    return dict(np.load(folder / "out.npz"))


def test_the_loss_and_gradients_are_transformers(model, example):
    check_against_reference(model, example, {}, committed("whisper-training"))


def test_a_planted_fault_in_the_gradient_alone_is_found(model, example):
    exact = train.WhisperLearner.logits

    def leaking(learner, example):
        logits = exact(learner, example)
        return 0.999 * logits + mx.stop_gradient(0.001 * logits)

    with mock.patch.object(train.WhisperLearner, "logits", leaking), pytest.raises(AssertionError, match="decoder"):
        check_against_reference(model, example, {}, committed("whisper-training"))


def test_steps_of_the_optimiser_are_torchs(model, example):
    base = base_of(model, full=True, learning_rate=1e-3)
    base = replace(base, training=replace(base.training, warmup=0, decay="none"))
    step = stepper(base, example)
    np.testing.assert_allclose([step() for _ in range(5)], committed("whisper-training")["losses"], rtol=1e-4)


def test_trainings_logits_are_generations(model, example):
    learner = learner_of(model)

    def both():
        arrays, decoder = {name: mx.array(array) for name, array in example.items()}, learner.setup.network.decoder
        cache = decoder.new_cache(arrays["audio"])
        inputs = [arrays["opening"], *arrays["targets"].T[:-1, None]]
        return np.array(learner.logits(arrays)[0]), np.concatenate([np.array(decoder(ids, cache)) for ids in inputs])

    assert_module_matches(*worker.run(both))


def test_a_language_that_nobody_named_is_the_one_heard(model):
    learner, clip = learner_of(model), Clip(mlx_engines.read_audio(CLIPS[2]), "Hola.", "en", names_language=False)
    with mock.patch.object(learner.setup.engine, "language_of", return_value="es"):
        opening = worker.run(lambda: learner.example(clip)["opening"].tolist())
    assert opening == [[twin.START, twin.SPANISH, twin.TRANSCRIBE]]


def test_a_twin_that_learnt_one_clip_transcribes_it(model, tmp_path):
    report = overfit(model, CLIPS[0], "Row on.", tmp_path, "int4", steps=40, learning_rate=1e-2, language="en")
    assert mlx_engines.transcribe(CLIPS[0], model=report.path, language="en", temperature=0).text == "Row on."


@pytest.mark.reference
def test_committed_gradients(model, example, tmp_path, regenerate):
    fresh = reference(tmp_path, "gradients", model, example) | reference(tmp_path, "steps", model, example)
    check_committed("whisper-training", fresh, regenerate)


@pytest.mark.reference
def test_whisper_tiny(tmp_path):
    """On these weights torch in float32 is 7.7e-4 from itself in float64, in the keys of the second layer."""
    model = checkpoint("whisper-tiny")
    example = example_of(model, 1)
    expected = reference(tmp_path, "gradients_in_float64", model, example, 1)
    check_against_reference(model, example, {}, expected, bound=7.7e-4)
