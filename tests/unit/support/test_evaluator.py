"""The evaluator against torch, on packages that coremltools converted by itself."""

import numpy as np
import pytest

from tests.support.environments import Environment
from tests.support.mil.evaluator import Evaluator
from tests.support.mil.operations import OPERATIONS
from tests.support.packages import snr

COREML = Environment("coreml", [["coremltools==9.0"]])
pytestmark = pytest.mark.reference
# Whatever an engine's package relies on for more than elementwise arithmetic.
COVERED = {
    *("concat", "conv", "conv_transpose", "cumsum", "gather", "gather_along_axis", "layer_norm", "leaky_relu"),
    *("linear", "matmul", "pad", "reduce_sum", "reshape", "reverse", "rsqrt", "select", "slice_by_index", "softmax"),
    *("tile", "transpose"),
}


@pytest.fixture(scope="module")
def torch_package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("torch")
    COREML.run("tests.unit.support.reference_coreml", folder)
    with np.load(folder / "expected.npz") as file:
        return folder, dict(file)


def run(torch_package, name):
    folder, arrays = torch_package
    evaluator = Evaluator(folder / f"{name}.mlpackage")
    inputs = {key: arrays[key] for key in evaluator.inputs}
    return evaluator, inputs, evaluator.predict(inputs)["y"]


def test_float32_equals_torch(torch_package):
    evaluator, _, y = run(torch_package, "fp32")
    assert {kind for kind, *_ in evaluator.steps} >= COVERED
    assert torch_package[1]["y"].std() > 0.1
    np.testing.assert_allclose(y, torch_package[1]["y"], rtol=0, atol=1e-5)


def test_float16_is_rounded(torch_package):
    assert 45 < snr(run(torch_package, "fp16")[2], torch_package[1]["y"]) < 80


@pytest.mark.parametrize("name", ["int8", "int4"])
def test_quantised_weights_equal_coremltools_own_expansion(name, torch_package):
    y = run(torch_package, name)[2]
    np.testing.assert_allclose(y, run(torch_package, f"{name}-expanded")[2], rtol=0, atol=1e-5)
    assert np.abs(y - torch_package[1]["y"]).max() > 1e-4


def test_a_planted_fault_is_caught(torch_package, monkeypatch):
    right = OPERATIONS["conv_transpose"]
    monkeypatch.setitem(OPERATIONS, "conv_transpose", lambda weight, **rest: right(weight=weight[..., ::-1], **rest))
    assert snr(run(torch_package, "fp32")[2], torch_package[1]["y"]) < 20


def test_state_attention_and_sorting_equal_torch(torch_package):
    evaluator = Evaluator(torch_package[0] / "stateful.mlpackage")
    assert {kind for kind, *_ in evaluator.steps} >= {
        "read_state",
        "write_state",
        "scaled_dot_product_attention",
        "topk",
    }
    arrays, state = np.load(torch_package[0] / "stateful.npz"), evaluator.make_state()
    for step, wanted in enumerate(arrays["y"]):
        inputs = {name: arrays[name][step] for name in evaluator.inputs}
        np.testing.assert_allclose(evaluator.predict(inputs, state)["y"], wanted, rtol=0, atol=1e-5)
    assert np.abs(evaluator.predict(inputs, evaluator.make_state())["y"] - wanted).max() > 0.01
