"""Against the reference itself: the small twins' committed outputs, full size, and trained encoders."""

import shutil

import numpy as np
import pytest

import mlx_engines
from tests.models.gpt_sovits import twin as gpt_sovits
from tests.models.gpt_sovits.comparison import COMMITTED, Ours, reference_outputs, thinned
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference


def check_all(source, expected, *, full):
    ours = Ours(mlx_engines.load(source, quantize="fp32"), expected, full=full)
    failures = []  # all of them, since a run takes minutes
    for name in expected:
        try:
            ours.check(name)
        except AssertionError as error:
            failures.append(f"{name}: {error}")
    assert failures == []


def test_small_twins(twins, tmp_path, regenerate):
    sources, fresh = [twins(variant) for variant in COMMITTED], {}
    for variant, source, outputs in zip(
        COMMITTED, sources, reference_outputs(sources, tmp_path, full=False), strict=True
    ):
        check_all(source, outputs, full=False)
        fresh |= {f"{variant}/{name}": value for name, value in thinned(outputs).items()}
    check_committed("gpt_sovits", fresh, regenerate)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpt-sovits-full")
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("version", gpt_sovits.VERSIONS)
def test_full_size(version, root, tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(root / "home"))
    source = gpt_sovits.write(root / version, version, full=True, root=root)
    (expected,) = reference_outputs([source], tmp_path, full=True)
    assert len(np.unique(expected["tokens"])) > 5
    check_all(source, expected, full=True)


def test_released_weights(checkpoints, tmp_path):
    if "gpt-sovits" not in checkpoints:
        pytest.skip("give a voice, with its base models beside it: --checkpoint gpt-sovits=PATH")
    check_all(
        checkpoints["gpt-sovits"], reference_outputs([checkpoints["gpt-sovits"]], tmp_path, full=True)[0], full=True
    )
