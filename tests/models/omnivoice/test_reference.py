"""Against the reference itself: the small twin's committed outputs, and full size."""

import shutil

import numpy as np
import pytest

import mlx_engines
from tests.models.omnivoice import cases, twin
from tests.models.omnivoice.comparison import MODULES, VOICES, check, for_committing, reference_outputs
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference
RELEASED_BYTES = {"model.safetensors": 2_450_344_112, "audio_tokenizer/model.safetensors": 805_665_628}


def compare(source, clips, scratch, *, full):
    expected = reference_outputs(source, scratch, full=full)
    assert np.abs(expected["logits"][0] - expected["logits"][1]).mean() > 0.1  # the prompt is heeded
    tts = mlx_engines.load(source, quantize="fp32")
    failures = []  # all of them, since a run takes minutes
    for name in (*MODULES, *VOICES, *(cases.AT_FULL_SIZE if full else cases.SPEECH)):
        try:
            check(tts, name, expected, clips, full=full)
        except AssertionError as error:
            failures.append(f"{name}: {error}")
    assert failures == []
    return expected


def test_small_twin(source, clips, tmp_path, regenerate):
    expected = compare(source, clips, tmp_path, full=False)
    check_committed("omnivoice", {name: for_committing(value) for name, value in expected.items()}, regenerate)


def test_full_size(clips, data_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    try:
        source = twin.write(tmp_path / "twin", full=True, data=data_dir)
        assert {name: (source / name).stat().st_size for name in RELEASED_BYTES} == RELEASED_BYTES
        compare(source, clips, tmp_path, full=True)
    finally:
        shutil.rmtree(tmp_path)


def test_released_weights(checkpoints, clips, tmp_path):
    if "omnivoice" not in checkpoints:
        pytest.skip("give the model's folder: --checkpoint omnivoice=PATH")
    compare(checkpoints["omnivoice"], clips, tmp_path, full=True)
