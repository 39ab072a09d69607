"""The emotion model against transformers and Mizuoto. At full size it needs about 4 GB of memory."""

import shutil

import numpy as np
import pytest

from mlx_engines.models.indextts_emotion import generate
from tests.models.indextts.environment import INDEXTTS
from tests.models.indextts_emotion import checks, twin
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    yield tmp_path
    shutil.rmtree(tmp_path)  # gigabytes


def run(folder, checkpoint):
    INDEXTTS.run("tests.models.indextts_emotion.reference", folder / "out.npz", checkpoint, generate.MAX_TOKENS)
    with np.load(folder / "out.npz") as file:
        return dict(file)


def test_the_small_twin_gives_the_committed_outputs(folder, regenerate):
    check_committed("indextts-emotion", run(folder, twin.write(folder)), regenerate)


def test_at_full_size(folder, data_dir, monkeypatch):
    monkeypatch.setattr(generate, "MAX_TOKENS", 12)
    checkpoint = twin.write(folder, full=True, data=data_dir)
    fresh = run(folder, checkpoint)
    checks.check(checks.load(checkpoint), fresh)


def test_released_weights(folder, checkpoints):
    checkpoint = checkpoints.get("indextts-emotion") or pytest.skip("needs --checkpoint indextts-emotion=FOLDER")
    fresh = run(folder, checkpoint)
    checks.check(checks.load(checkpoint), fresh)
