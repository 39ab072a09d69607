"""`speech export-coreml` and `speech convert --coreml`, on Piper's twin."""

import importlib.util
import json
import subprocess
import sys

import pytest

import mlx_engines
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.converters.coreml import package
from tests.support.commands import SPEECH, speech
from tests.support.mil.reader import read_model


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def exported(twin_bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "out"
    return folder, json.loads(speech("export-coreml", twin_bundle, "-o", folder, "--json").stdout)


def test_the_report_and_the_description_agree_with_the_files(exported, twin_bundle):
    folder, report = exported
    assert (report["quantize"], report["size"]) == ("int8", sum(map(len, contents(folder).values())))
    description = json.loads((folder / "description.json").read_bytes())
    assert description["speakers"] == list(Bundle.open(twin_bundle).manifest.voices)
    assert description["tokenizer_files"] == ["tokenizer.json"]
    assert (folder / "tokenizer.json").read_bytes() == (twin_bundle / "tokenizer.json").read_bytes()
    vocoder = description["components"]["vocoder"]
    assert (vocoder["weights"], vocoder["compute"]) == ("fp16", "fp32")
    features = read_model(folder / vocoder["package"])[0].description
    carried = {port["output"]: port for port in vocoder["state"].values()}
    for listed, ports in [
        (features.input, vocoder["inputs"] | vocoder["state"]),
        (features.output, vocoder["outputs"] | carried),
    ]:
        shapes = {feature.name: list(feature.type.multiArrayType.shape) for feature in listed}
        assert shapes == {name: port["shape"] for name, port in ports.items()}
    assert features.input[0].shortDescription == vocoder["inputs"]["latents"]["about"] != ""


def test_another_process_writes_the_same_bytes_silently_without_torch(exported, twin_bundle, tmp_path):
    program = f"import sys; sys.modules.update(torch=None, transformers=None); {SPEECH[2]}"
    command = [sys.executable, "-c", program, "export-coreml", twin_bundle, "-o", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    assert "vocoder.mlpackage" in done.stdout
    assert contents(tmp_path) == contents(exported[0])


def test_opening_a_package_leaves_it_as_it_was(exported):
    before = contents(exported[0])
    package.ct.models.MLModel(str(exported[0] / "vocoder.mlpackage"), skip_model_load=True)
    assert contents(exported[0]) == before


def test_convert_puts_the_same_packages_in_the_bundle(piper_twin, tmp_path):
    assert speech("convert", "piper", piper_twin, "-o", tmp_path / "b", "--quantize", "int4", "--coreml").stdout
    mlx_engines.export_coreml(piper_twin, output=tmp_path / "out", quantize="int4")
    assert contents(tmp_path / "b" / "coreml") == contents(tmp_path / "out")
    bundle = Bundle.open(tmp_path / "b")
    assert {str(path) for path in contents(bundle.path)} == {"manifest.json", *bundle.manifest.files}
    assert len(mlx_engines.load(bundle.path).synthesize("Hello.").samples) > 0


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_export_leaves_nothing_half_written(failure, exported, twin_bundle, piper_twin, tmp_path, monkeypatch):
    def fail(path):
        assert any(path.rglob("weight.bin"))
        raise failure

    monkeypatch.setattr(package, "_settle_identifiers", fail)
    before = contents(exported[0].parent)
    assert speech("export-coreml", twin_bundle, "-o", exported[0], "--quantize", "fp32").status != 0
    assert contents(exported[0].parent) == before
    assert speech("convert", "piper", piper_twin, "-o", tmp_path / "b", "--coreml").status != 0
    assert not any(tmp_path.iterdir())


def test_an_export_is_replaced_but_never_a_users_file(twin_bundle, tmp_path):
    for quantize in ("fp32", "int4"):
        assert quantize in speech("export-coreml", twin_bundle, "-o", tmp_path, "--quantize", quantize).stdout
    (tmp_path / "notes.txt").write_text("mine")
    speech("export-coreml", twin_bundle, "-o", tmp_path).assert_refused("notes.txt")
    speech("export-coreml", twin_bundle, "-o", tmp_path / "notes.txt").assert_refused("is a file")
    assert (tmp_path / "notes.txt").read_text() == "mine"
    speech("export-coreml", twin_bundle, "-o", twin_bundle / "coreml").assert_refused("convert --coreml")


def test_bad_arguments_are_refused(twin_bundle, tmp_path):
    out = ("-o", tmp_path / "out")
    speech("export-coreml", tmp_path / "absent", *out).assert_refused("absent")
    speech("export-coreml", "whisper", *out).assert_refused("no CoreML export", "piper")
    speech("export-coreml", twin_bundle, *out, "--compute", "vocoder=int8").assert_refused("fp16 or fp32")
    speech("export-coreml", twin_bundle, *out, "--compute", "codec=fp16").assert_refused("codec", "vocoder")
    assert not any(tmp_path.iterdir())


def test_the_missing_extra_is_named(twin_bundle, piper_twin, tmp_path, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *more: None if name == "coremltools" else find(name, *more)
    )
    speech("export-coreml", twin_bundle, "-o", tmp_path / "out").assert_refused("pip install '.[coreml]'")
    speech("convert", "piper", piper_twin, "-o", tmp_path / "out", "--coreml").assert_refused("pip install '.[coreml]'")
    assert not any(tmp_path.iterdir())
