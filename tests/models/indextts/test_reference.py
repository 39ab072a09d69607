"""IndexTTS against Mizuoto. The full-size tests need about 10 GB of memory."""

import shutil

import numpy as np
import pytest

import mlx_engines
from tests.models.indextts import cases, checks
from tests.models.indextts import twin as twins
from tests.models.indextts.environment import INDEXTTS
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    yield tmp_path
    shutil.rmtree(tmp_path)  # gigabytes


def run(folder, *arguments):
    INDEXTTS.run("tests.models.indextts.reference", folder / "out.npz", *arguments)
    with np.load(folder / "out.npz") as file:
        return dict(file)


def compare(folder, checkpoint, version, name, case):
    fresh, tts = run(folder, checkpoint, version, name), mlx_engines.load(checkpoint, quantize="fp32")
    checks.check_modules(tts, fresh)
    checks.check_case(tts, name, case, fresh)


@pytest.mark.parametrize("version", twins.VARIANTS)
def test_small_twins_give_the_committed_outputs(version, folder, regenerate):
    check_committed(f"indextts-{version}", run(folder, twins.write(folder / "twin", version), version), regenerate)


@pytest.mark.parametrize("version", ["2.5", "2"])
def test_a_voice_longer_than_is_heard(version, folder):
    compare(folder, twins.write(folder / "twin", version), version, "long-voice", cases.LONG_VOICE)


@pytest.mark.parametrize(("version", "name"), [("2.5", "weights"), ("2", "weights"), ("1.5", "cloned")])
def test_full_size(version, name, folder):
    compare(folder, twins.write(folder / "twin", version, full=True), version, name, cases.CASES[version][name])


def test_released_weights(folder, checkpoints):
    checkpoint = checkpoints.get("indextts") or pytest.skip("needs --checkpoint indextts=FOLDER, with its hf_cache")
    version = "2.5" if (checkpoint / "codec.pth").exists() else "2" if (checkpoint / "s2mel.pth").exists() else "1.5"
    compare(folder, checkpoint, version, "cloned", cases.CASES[version]["cloned"])
