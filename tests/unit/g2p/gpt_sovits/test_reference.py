"""The committed outputs against the references themselves, and G2PW as torch exports it, at full size too."""

import numpy as np
import pytest

from tests.models.gpt_sovits import twin_text as twin
from tests.models.gpt_sovits.text_environment import GPT_SOVITS_TEXT
from tests.support.parity import assert_module_matches, check_committed
from tests.unit.g2p.gpt_sovits.g2pw import load, probabilities

pytestmark = pytest.mark.reference


def run(job, folder, *arguments):
    twin.write(folder)
    GPT_SOVITS_TEXT.run("tests.models.gpt_sovits.reference_text", job, folder, folder / "out.npz", *arguments)
    with np.load(folder / "out.npz") as file:
        return dict(file)


def test_phones(tmp_path, regenerate):
    check_committed("gpt-sovits-phones", run("phones", tmp_path), regenerate)


def test_pipers_japanese(tmp_path, regenerate):
    check_committed("piper-japanese", run("piper", tmp_path), regenerate)


@pytest.mark.parametrize("size", ["small", "full"])
def test_g2pw(size, tmp_path, regenerate):
    fresh = run("g2pw", tmp_path, size)
    if size == "small":
        check_committed("gpt-sovits-g2pw", fresh, regenerate)
    twin.write_g2pw(tmp_path / twin.G2PW, (tmp_path / "exported.onnx").read_bytes())
    ours = probabilities(load(tmp_path, tmp_path / twin.G2PW, tmp_path))
    assert_module_matches(ours, fresh["probabilities"], f"G2PW, {size}")
