import json
import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import mlx_engines
from mlx_engines import CheckpointError
from mlx_engines.bundles import writer
from mlx_engines.bundles.bundle import Bundle


@pytest.fixture
def voice(piper_twin, tmp_path):
    return shutil.copytree(piper_twin.parent, tmp_path / "voice") / piper_twin.name


def edit(path, change):
    model = onnx.load(path)
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    change(tensors, model.graph)
    del model.graph.initializer[:]
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in tensors.items())
    onnx.save(model, path)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def refused(voice, cause):
    with pytest.raises(CheckpointError, match=cause):
        mlx_engines.convert("piper", voice, output=voice.parents[1] / "out")
    assert [path.name for path in voice.parents[1].iterdir()] == ["voice"]


@pytest.mark.parametrize("quantize", ["int4", "int8", "fp16", "fp32"])
def test_converting_twice_gives_the_same_bytes(quantize, piper_twin, voice, tmp_path):
    mlx_engines.convert("piper", piper_twin, output=tmp_path / "a", quantize=quantize)
    mlx_engines.convert("piper", voice.parent, output=tmp_path / "b", quantize=quantize)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_int4_is_mixed(tmp_path):
    report = mlx_engines.convert("piper", output=tmp_path / "out", quantize="int4")
    manifest = Bundle.open(report.path).manifest
    precisions = {name: entry.precision for name, entry in manifest.tensors.items()}
    assert (precisions["flow.0.gates.0.weight"], precisions["encoder.layers.0.up.weight"]) == ("int4", "int8")
    assert not any(
        p == "int4" and (n.startswith(("vocoder", "durations")) or "norm" in n) for n, p in precisions.items()
    )
    quality = {component.name: component.snr_db for component in report.components}
    assert quality["flow"] > 20 and quality["vocoder"] > 40
    assert (manifest.source, manifest.revision) == ("rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413")


def test_a_large_component_is_sharded(piper_twin, twin_bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "SHARD_BYTES", 100_000)
    mlx_engines.convert("piper", piper_twin, output=tmp_path / "out")
    assert (tmp_path / "out" / "flow-3.safetensors").exists()
    sharded, whole = (mlx_engines.load(path).synthesize("Hi.", seed=1) for path in (tmp_path / "out", twin_bundle))
    np.testing.assert_array_equal(sharded.samples, whole.samples)


def test_values_past_fp16_stay_wide(voice, tmp_path):
    name = "enc_p.encoder.ffn_layers.0.conv_1.weight"
    edit(voice, lambda tensors, _: tensors.update({name: tensors[name] * 1e7}))
    mlx_engines.convert("piper", voice, output=tmp_path / "out", quantize="fp16")
    assert Bundle.open(tmp_path / "out").manifest.tensors["encoder.layers.0.up.weight"].precision == "fp32"


def test_a_tensor_stored_once_under_two_names_is_found(voice, tmp_path):
    def share(tensors, graph):
        del tensors["dp.proj.bias"]
        graph.node.insert(0, onnx.helper.make_node("Identity", ["dp.pre.bias"], ["dp.proj.bias"]))

    edit(voice, share)
    durations = mlx_engines.load(voice)._model.network.durations
    assert durations.post.bias.tolist() == durations.pre.bias.tolist()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t, _: t.pop("dec.ups.1.bias"), "dec.ups.1.bias is missing"),
        (lambda t, _: t.update(stray=np.ones(3, "f")), "does not know: stray"),
        (lambda t, _: t.update({"dp.pre.bias": np.ones(3, "f")}), r"dp.pre.bias has the shape \[3\] instead of \[64\]"),
        (lambda t, _: t.update({"dp.pre.bias": np.full(64, np.nan, "f")}), "dp.pre.bias holds NaN"),
    ],
)
def test_wrong_tensors_are_refused_by_name(change, cause, voice):
    edit(voice, change)
    refused(voice, cause)


@pytest.mark.parametrize("kept", [0, 10, 100_000])
def test_a_truncated_model_is_refused(kept, voice):
    voice.write_bytes(voice.read_bytes()[:kept])
    refused(voice, "ONNX")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"num_speakers": 1}, "1 speakers and the model has 3"),
        ({"phoneme_id_map": {"a": [999]}}, "outside the model's table"),
        ({"audio": {}}, "no 'sample_rate'"),
        ({"inference": {"length_scale": float("nan")}}, "out of range"),
    ],
)
def test_another_voices_config_is_refused(change, cause, voice):
    config = voice.with_suffix(".onnx.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    refused(voice, cause)


def test_a_missing_config_is_named(voice):
    voice.with_suffix(".onnx.json").unlink()
    refused(voice, "onnx.json is missing")
