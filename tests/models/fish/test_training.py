"""Fine-tuning, against the reference's training pass and against generation."""

from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
from mlx.utils import tree_map

import mlx_engines
from mlx_engines import Audio
from mlx_engines.models.fish.model import SlowModel
from mlx_engines.runtime import worker
from tests.models.fish import cases, checks
from tests.support.others_environment import OTHERS
from tests.support.parity import assert_module_matches, check_committed, committed
from tests.support.training import check_against_reference, clip_of, learner_of, overfit

CLIP, TEXT = Audio(cases.clips(False)[0], 44100), cases.LINES[0]


def example_of(model, audio):
    learner, clip = learner_of(model), clip_of(model, audio, TEXT)
    return worker.run(lambda: {name: np.array(array) for name, array in learner.example(clip).items()})


@pytest.fixture(scope="module")
def example(bundle):
    return example_of(bundle, CLIP)


def test_the_loss_and_gradients_are_the_references(checkpoint, example):
    check_against_reference(checkpoint, example, {}, committed("fish-training"))


def test_upstreams_unscaled_embeddings_are_found(checkpoint, example):
    scaled = SlowModel.embed_frames
    with (
        mock.patch.object(SlowModel, "embed_frames", lambda slow, frames: scaled(slow, frames) * 11**0.5),
        pytest.raises(AssertionError),
    ):
        check_against_reference(checkpoint, example, {}, committed("fish-training"))


def test_trainings_logits_are_generations(fish, bundle, example):
    learner, frames = learner_of(bundle), example["frames"][0]
    slow, fast = worker.run(lambda: list(map(np.array, learner.logits(tree_map(mx.array, example)))))
    with checks.recording(np.concatenate([frames, frames[:1]])) as seen:
        fish.synthesize(TEXT, max_frames=len(frames) + 1)
    assert_module_matches(slow, np.stack(seen["slow"]), "slow")
    assert_module_matches(fast[:, 1:].reshape(-1, fast.shape[-1]), np.stack(seen["fast"][: 9 * len(frames)]), "fast")


def test_a_twin_that_learnt_one_clip_speaks_its_frames_and_stops(bundle, tmp_path):
    report = overfit(bundle, CLIP, TEXT, tmp_path, steps=25, learning_rate=1e-2, rank=32)
    with checks.recording() as seen:
        mlx_engines.load(report.path).synthesize(TEXT, temperature=0, max_frames=30)
    np.testing.assert_array_equal(seen["frames"], example_of(bundle, tmp_path / "data/0.wav")["frames"][0])


@pytest.mark.reference
def test_committed_gradients(checkpoint, tmp_path, regenerate):
    OTHERS.run("tests.models.fish.reference_training", checkpoint, tmp_path / "out.npz", "gradients")
    check_committed("fish-training", dict(np.load(tmp_path / "out.npz")), regenerate)
