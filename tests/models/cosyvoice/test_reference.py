"""CosyVoice against Mizuoto. The full-size tests need about 10 GB of memory."""

import shutil

import numpy as np
import pytest

import mlx_engines
from tests.models.cosyvoice import cases, checks
from tests.models.cosyvoice import twin as twins
from tests.models.cosyvoice.test_parity import qwen_tokenizer
from tests.support.others_environment import OTHERS
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    yield tmp_path
    shutil.rmtree(tmp_path)  # gigabytes


def run(folder, command, *arguments):
    OTHERS.run("tests.models.cosyvoice.reference", command, folder / "out.npz", *arguments)
    with np.load(folder / "out.npz") as file:
        return dict(file)


def compare(folder, checkpoint, variant, name):
    fresh = run(folder, "twin", checkpoint, variant, name)
    checks.check_case(mlx_engines.load(checkpoint, quantize="fp32"), name, cases.CASES[variant][name], fresh)


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_small_twins_give_the_committed_outputs(variant, folder, regenerate):
    fresh = run(folder, "twin", twins.write(folder / "twin", variant), variant)
    check_committed(f"cosyvoice-{variant}", fresh, regenerate)


def test_the_default_at_full_size(folder, data_dir):
    compare(folder, twins.write(folder / "twin", "3", full=True, data=data_dir), "3", "transcript")


def test_released_weights(folder, checkpoints):
    checkpoint = checkpoints.get("cosyvoice") or pytest.skip("needs --checkpoint cosyvoice=FOLDER, of version 2 or 3")
    compare(folder, checkpoint, "3" if (checkpoint / "cosyvoice3.yaml").exists() else "2", "transcript")


def test_ids_of_the_small_vocabulary(folder, regenerate):
    twins.write_qwen(folder / "qwen")
    check_committed("cosyvoice-ids", run(folder, "ids", folder / "qwen"), regenerate)


def test_ids_of_qwens_vocabulary(folder, data_dir):
    twins.write_qwen(folder / "qwen", data=data_dir or pytest.skip("needs --data"))
    fresh = run(folder, "ids", folder / "qwen")
    for version in (2, 3):
        tokenizer = qwen_tokenizer(version, data_dir)
        checks.check_ids(tokenizer, version, fresh)
        assert tokenizer.instruction("")[-1] == 151_646  # as upstream's language model asserts
