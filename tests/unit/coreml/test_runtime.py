"""What is handed to coremltools."""

import weakref
from pathlib import Path
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
from coremltools import ComputeUnit, models

from mlx_engines.runtime import coreml as runtime

PORT = {"shape": [2, 3], "dtype": "float32"}
COMPONENTS = {"step": {"package": "p.mlpackage", "function": "step", "inputs": {"x": PORT}, "state": {}}}


@pytest.mark.parametrize(
    ("units", "expected"),
    [
        ("all", ComputeUnit.ALL),
        ("cpu", ComputeUnit.CPU_ONLY),
        ("cpu_and_gpu", ComputeUnit.CPU_AND_GPU),
        ("cpu_and_ne", ComputeUnit.CPU_AND_NE),
    ],
)
def test_a_function_is_loaded_once_on_the_chosen_units(units, expected):
    with mock.patch.object(models, "MLModel", autospec=True) as model:
        packages = runtime.Packages(Path("folder"), COMPONENTS, units)
        for _ in range(2):
            packages.call("step", {"x": np.ones((2, 3))})
    model.assert_called_once_with("folder/p.mlpackage", compute_units=expected, function_name="step")


@pytest.mark.parametrize(
    "make", [lambda: np.ones((3, 2)).T, lambda: np.broadcast_to(np.ones((2, 3), "f"), (2, 3)), lambda: mx.ones((2, 3))]
)
def test_inputs_are_plain_writable_arrays_that_outlive_the_call(make, monkeypatch):
    seen = []

    class Model:
        def predict(self, data):
            seen.append(weakref.ref(data["x"]))
            return {}

    monkeypatch.setattr(runtime, "load_function", lambda *_: Model())
    packages = runtime.Packages(Path(), COMPONENTS, "all")
    packages.call("step", {"x": make()})
    x = seen[0]()
    assert (type(x), x.dtype, x.flags.c_contiguous, x.flags.writeable) == (np.ndarray, np.float32, True, True)
