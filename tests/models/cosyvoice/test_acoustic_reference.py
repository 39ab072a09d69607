"""The flows of versions 2 and 3, and all three vocoders, against Mizuoto itself."""

import shutil

import numpy as np
import pytest

from tests.models.cosyvoice import acoustic
from tests.models.cosyvoice import cases_acoustic as cases
from tests.models.cosyvoice import twin_acoustic as twins
from tests.support.others_environment import OTHERS
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference
SHORT = (12, 20)  # prompt and speech tokens, for two passes


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


def run_reference(folder, version):
    OTHERS.run("tests.models.cosyvoice.reference_acoustic", version, folder, folder / "expected.npz")
    with np.load(folder / "expected.npz") as file:
        return dict(file)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_committed_outputs_are_the_references(version, folder, regenerate):
    check_committed(f"acoustic-{version}", run_reference(acoustic.write(folder, version), version), regenerate)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_full_size(version, folder):
    expected = run_reference(acoustic.write(folder, version, True, {"short": SHORT}), version)
    network = acoustic.load(acoustic.convert(folder, version), version)
    acoustic.check_vocoder(network.vocoder, expected)
    acoustic.check_long_source(network.vocoder, expected)
    if version > 1:
        acoustic.check_flow(network.flow, expected, "short", SHORT)
        acoustic.check_global_flow(network.flow, expected, "short", SHORT)


@pytest.mark.parametrize("version", [2, 3])
def test_what_narrower_weights_cost_at_full_size(version, folder):
    acoustic.write(folder, version, True)
    *voice, tokens = cases.flow_inputs(*SHORT)
    mels = {}
    for quantize in ("fp32", "fp16", "int8", "int4"):
        flow = acoustic.load(acoustic.convert(folder, version, quantize), version).flow
        mels[quantize] = acoustic.joined(acoustic.solve(acoustic.new_voice(flow, *voice), tokens, len(tokens)))
        shutil.rmtree(folder / quantize)
        del flow
    exact = mels.pop("fp32")
    errors = [(mel - exact).std() / exact.std() for mel in mels.values()]
    print({quantize: f"{error:.2%} of the mel's RMS" for quantize, error in zip(mels, errors, strict=True)})
    assert 0 < errors[0] < errors[1] <= errors[2]


def test_the_third_flow_has_the_released_tensors(data_dir):
    if not data_dir:
        pytest.skip("needs the released tensor listing, under --data")
    rows = (line.split("\t") for line in (data_dir / "cosyvoice/v3-flow.tensors.tsv").read_text().splitlines())
    assert twins.flow(3, True).shapes == {name: tuple(map(int, shape.split(","))) for name, _, shape in rows}
