"""What is handed to coremltools."""

import platform
import shutil
import weakref
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
from coremltools import ComputeUnit, models

import mlx_engines
from mlx_engines import SpeechError
from mlx_engines.runtime import coreml as runtime

PORT = {"shape": [2, 3], "dtype": "float32"}
COMPONENTS = {"step": {"package": "p.mlpackage", "function": "step", "inputs": {"x": PORT}, "state": {}}}
WEIGHTS = "Data/com.apple.CoreML/weights/weight.bin"


@pytest.fixture
def coreml(tmp_path, monkeypatch):
    """A cached model's package, and stand-ins with the signatures of coremltools' compiler and loader."""
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path))
    package = tmp_path / "bundles" / "model.int8" / "coreml" / "p.mlpackage"
    (package / WEIGHTS).parent.mkdir(parents=True)
    (package / WEIGHTS).write_text("old")

    def compile_model(source, target):
        assert source.endswith(".mlpackage") and target.endswith(".mlmodelc")
        Path(target).mkdir()
        shutil.copy(Path(source, WEIGHTS), Path(target, "weights"))

    def load(compiled, **_):
        if not Path(compiled, "weights").exists():
            raise RuntimeError("cannot open the weights")
        return mock.DEFAULT

    with (
        mock.patch.object(models.utils, "compile_model", autospec=True, side_effect=compile_model) as compiler,
        mock.patch.object(models, "CompiledMLModel", autospec=True, side_effect=load) as loader,
    ):
        yield SimpleNamespace(home=tmp_path, package=package, compile=compiler, load=loader)


def kept(coreml):
    return sorted(coreml.home.rglob("*.mlmodelc"))


@pytest.mark.parametrize(
    ("units", "expected"),
    [
        ("all", ComputeUnit.ALL),
        ("cpu", ComputeUnit.CPU_ONLY),
        ("cpu_and_gpu", ComputeUnit.CPU_AND_GPU),
        ("cpu_and_ne", ComputeUnit.CPU_AND_NE),
    ],
)
def test_a_function_is_loaded_once_on_the_chosen_units(units, expected, coreml):
    packages = runtime.Packages(coreml.package.parent, COMPONENTS, units)
    for _ in range(2):
        packages.call("step", {"x": np.ones((2, 3))})
    (compiled,) = kept(coreml)
    coreml.load.assert_called_once_with(str(compiled), compute_units=expected, function_name="step")


def test_a_package_is_compiled_once_for_every_function_and_unit_and_stays_in_its_place(coreml):
    runtime.load_function(coreml.package, "step", "all")
    (coreml.package / "Manifest.json").write_text("as opening a package does")
    runtime.load_function(coreml.package, "prefill", "cpu")
    assert coreml.compile.call_count == 1
    assert [call.args[0] for call in coreml.load.call_args_list] == [str(*kept(coreml))] * 2


@pytest.mark.parametrize("change", ["weights", "system", "damage"])
def test_a_compiled_model_that_is_stale_or_damaged_is_replaced(change, coreml, monkeypatch):
    runtime.load_function(coreml.package, None, "all")
    if change == "weights":
        (coreml.package / WEIGHTS).write_text("newer")
    elif change == "system":
        monkeypatch.setattr(platform, "release", lambda: "99.0.0")
    else:
        (kept(coreml)[0] / "weights").unlink()
    runtime.load_function(coreml.package, None, "all")
    assert coreml.compile.call_count == 2
    (compiled,) = kept(coreml)
    assert (compiled / "weights").read_text() == (coreml.package / WEIGHTS).read_text()


def test_a_failed_compilation_is_reported_and_leaves_nothing(coreml):
    def fail(package, target):
        Path(target).mkdir()
        raise RuntimeError("bad program")

    coreml.compile.side_effect = fail
    with pytest.raises(SpeechError, match=r"could not run step \(bad program\)"):
        runtime.Packages(coreml.package.parent, COMPONENTS, "all").call("step", {"x": np.ones((2, 3))})
    assert not kept(coreml)


def test_a_missing_package_is_named(coreml, tmp_path):
    with pytest.raises(SpeechError, match=r"p\.mlpackage is missing"):
        runtime.Packages(tmp_path, COMPONENTS, "all").call("step", {"x": np.ones((2, 3))})


def test_without_a_writable_cache_the_package_itself_is_loaded(coreml):
    (coreml.home / "compiled").write_text("in the way")
    with mock.patch.object(models, "MLModel", autospec=True) as model:
        assert runtime.load_function(coreml.package, "step", "cpu") is model.return_value
    model.assert_called_once_with(str(coreml.package), compute_units=ComputeUnit.CPU_ONLY, function_name="step")


def test_removing_a_model_removes_its_compiled_models_and_no_others(coreml, tmp_path):
    elsewhere = shutil.copytree(coreml.package, tmp_path / "other.mlpackage")
    runtime.load_function(elsewhere, None, "all")
    others = kept(coreml)
    runtime.load_function(coreml.package, None, "all")
    assert len(kept(coreml)) == 2
    mlx_engines.remove_model("model")
    assert kept(coreml) == others


@pytest.mark.parametrize(
    "make", [lambda: np.ones((3, 2)).T, lambda: np.broadcast_to(np.ones((2, 3), "f"), (2, 3)), lambda: mx.ones((2, 3))]
)
def test_inputs_are_plain_writable_arrays_that_outlive_the_call(make, monkeypatch):
    seen = []

    class Model:
        def predict(self, data, state):
            seen.append(weakref.ref(data["x"]))
            return {}

    monkeypatch.setattr(runtime, "load_function", lambda *_: Model())
    packages = runtime.Packages(Path(), COMPONENTS, "all")
    packages.call("step", {"x": make()})
    x = seen[0]()
    assert (type(x), x.dtype, x.flags.c_contiguous, x.flags.writeable) == (np.ndarray, np.float32, True, True)
