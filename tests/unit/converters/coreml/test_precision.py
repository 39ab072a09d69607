"""How weights are stored, and shared."""

from dataclasses import replace

import coremltools as ct
import mlx.core as mx
import pytest
from coremltools.converters.mil.frontend.milproto.load import load

from mlx_engines.nn.export.declare import Component, Port
from tests.support.packages import export, in_mlx, predicting, snr
from tests.support.values import kernel, normal

SHAPES = {"table": (256, 128), "matrix": (512, 128), "conv": (128, 3, 512), "up": (64, 4, 128), "ragged": (128, 80)}
WEIGHTS = {name: kernel(name, shape) for name, shape in SHAPES.items()}
PARAMETERS = sum(array.size for array in WEIGHTS.values())


def network(ids, x):
    w = {name: mx.array(array) for name, array in WEIGHTS.items()}
    y = (w["table"][ids] * 11 + x @ w["ragged"].T) @ w["matrix"].T
    return {"y": mx.conv_transpose1d(mx.conv1d(y, w["conv"]), w["up"], stride=2)}


def declare(name, length, **more):
    inputs = {"ids": Port((1, length), dtype="int32"), "x": Port((1, length, 80))}
    return Component(name=name, function=network, inputs=inputs, outputs={"y": ""}, usage="", **more)


def weight_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("weight.bin"))


def ratio(packages, component):
    length = component.inputs["ids"].shape[1]
    inputs = {"ids": [range(0, 7 * length, 7)], "x": normal("x", (1, length, 80))}
    with predicting():
        return snr(packages.call(component.name, inputs)["y"], in_mlx(component, inputs)["y"])


# Rounding Gaussian weights gives about 6 dB a bit less 7, and four layers in a row lose 6 more.
@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize(
    ("quantize", "least", "most", "decibels"),
    [("fp32", 4, 4.1, 100), ("fp16", 2, 2.1, 50), ("int8", 1, 1.1, 33), ("int4", 0.5, 0.75, 11)],
)
def test_size_and_error(quantize, least, most, decibels, half, tmp_path):
    component = declare("net", 9, half=half)
    packages = export([component], tmp_path, quantize)
    assert least <= weight_bytes(tmp_path) / PARAMETERS <= most
    assert ratio(packages, component) > decibels
    # Loading checks each operation's types against its definition in the package's opset.
    model = ct.models.MLModel(str(tmp_path / "net.mlpackage"), skip_model_load=True)
    main = load(model.get_spec(), model.get_spec().specificationVersion, model.weights_dir).functions["main"]
    assert main.opset_version == ct.target.iOS18
    products = [op for op in main.operations if op.op_type in ("linear", "conv", "conv_transpose")]
    assert {op.outputs[0].dtype.get_bitwidth() for op in products} == {16 if half and quantize != "fp32" else 32}


@pytest.mark.parametrize(("quantize", "half"), [("fp32", True), ("fp16", False), ("int8", True), ("int4", True)])
def test_functions_of_one_package_share_their_weights(quantize, half, tmp_path_factory):
    alone, together = tmp_path_factory.mktemp("alone"), tmp_path_factory.mktemp("together")
    short, long = (declare(name, length, package="both", half=half) for name, length in [("short", 3), ("long", 9)])
    single, shared = export([replace(long, package=None)], alone, quantize), export([short, long], together, quantize)
    assert weight_bytes(together) < 1.05 * weight_bytes(alone)
    assert ratio(shared, long) == pytest.approx(ratio(single, long), abs=0.5)
    assert ratio(shared, short) > 10
