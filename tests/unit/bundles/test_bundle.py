"""Damaged bundles are refused, and writing one loses nothing."""

import json
import resource
import shutil
from pathlib import Path

import mlx.core as mx
import pytest

import mlx_engines
from mlx_engines.bundles.bundle import Bundle, describe_file
from tests.support.commands import speech, speech_process


@pytest.fixture
def bundle(twin_bundle, tmp_path):
    return shutil.copytree(twin_bundle, tmp_path / "bundle")


def edit_manifest(bundle, change):
    manifest = json.loads((bundle / "manifest.json").read_text())
    change(manifest)
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def rehash(bundle, name):
    edit_manifest(bundle, lambda manifest: manifest["files"].update({name: vars(describe_file(bundle / name))}))


def speak(bundle):
    return speech("speak", "Hello.", "--model", bundle, "-o", "-")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["manifest.json", "config.json", "tokenizer.json", "flow.safetensors"])
@pytest.mark.parametrize("damage", ["truncated", "flipped", "missing"])
def test_a_damaged_file_is_named(name, damage, bundle):
    data = (bundle / name).read_bytes()
    if damage == "missing":
        (bundle / name).unlink()
    else:
        (bundle / name).write_bytes(data[:-9] if damage == "truncated" else data[:-1] + bytes([data[-1] ^ 1]))
    speak(bundle).assert_refused(name)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(format_version=2, tensors=None), "upgrade"),
        (lambda m: m.update(engine="future"), "upgrade"),
        (lambda m: m.pop("voices"), "no 'voices'"),
        (lambda m: m.update(sample_rate="fast"), "damaged"),
        (lambda m: m["files"].update({"../x.safetensors": {"size": 1, "sha256": ""}}), "outside the bundle"),
        (lambda m: m["tensors"].pop("flow.0.pre.weight"), "flow.0.pre.weight is missing"),
        (lambda m: m["tensors"].pop("flow.0.pre.bias"), "no use for the tensor flow.0.pre.bias"),
        (lambda m: m["tensors"]["flow.0.gates.0.weight"].update(precision="int4"), "not stored as the manifest says"),
    ],
)
def test_a_wrong_manifest_is_refused(change, cause, bundle):
    edit_manifest(bundle, change)
    speak(bundle).assert_refused(cause)


def test_weights_that_give_nan_are_an_error_and_not_silence(bundle):
    tensors = mx.load(str(bundle / "vocoder.safetensors"))
    tensors["vocoder.pre.bias"] *= float("nan")
    mx.eval(tensors)
    mx.save_safetensors(str(bundle / "vocoder.safetensors"), tensors)
    rehash(bundle, "vocoder.safetensors")
    speak(bundle).assert_refused("NaN")


def test_an_open_bundle_keeps_its_config_when_its_folder_goes(bundle):
    opened = Bundle.open(bundle)
    config = opened.read_json()
    shutil.rmtree(bundle)
    assert opened.read_json() == config != {}


def test_a_bundle_is_not_requantised(bundle):
    speech("speak", "Hi.", "--model", bundle, "--quantize", "int4", "-o", "-").assert_refused("is int8")
    speech("convert", "piper", bundle, "-o", bundle.parent / "other").assert_refused("bundle already")


def test_only_a_bundle_is_replaced(piper_twin, bundle):
    assert speech("convert", "piper", piper_twin, "-o", bundle, "--quantize", "fp16").status == 0
    assert json.loads((bundle / "manifest.json").read_text())["quantize"] == "fp16"
    (bundle / "notes.txt").write_text("mine")
    before = contents(bundle.parent)
    speech("convert", "piper", piper_twin, "-o", bundle).assert_refused("notes.txt")
    speech("convert", "piper", piper_twin, "-o", bundle / "notes.txt").assert_refused("is a file")
    assert contents(bundle.parent) == before


def test_a_full_disk_leaves_the_old_bundle(piper_twin, bundle):
    before = contents(bundle.parent)
    arguments = ("convert", "piper", piper_twin, "-o", bundle, "--quantize", "fp32")
    result = speech_process(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)))
    result.assert_refused(bundle, "too large")
    assert contents(bundle.parent) == before
    assert list(bundle.parent.iterdir()) == [bundle]


def test_a_failure_between_the_renames_restores_the_old_bundle(piper_twin, bundle, monkeypatch):
    before, rename = contents(bundle.parent), Path.rename

    def interrupt(path, target):
        if path.name == "fresh":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mlx_engines.convert("piper", piper_twin, output=bundle, quantize="fp32")
    assert contents(bundle.parent) == before
