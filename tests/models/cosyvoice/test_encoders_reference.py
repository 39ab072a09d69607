"""CosyVoice's encoders against Mizuoto's front end, onnxruntime and s3tokenizer."""

import json
import shutil

import numpy as np
import pytest
import soundfile

from tests.models.cosyvoice import checks_encoders as checks
from tests.models.cosyvoice import twin_encoders as twins
from tests.support.others_environment import OTHERS
from tests.support.parity import assert_module_matches, check_committed

pytestmark = [pytest.mark.reference, pytest.mark.parametrize("version", [1, 2, 3])]

RELEASED_BYTES = {
    "campplus.onnx": 28_303_423,
    "speech_tokenizer_v1.onnx": 522_624_269,
    "speech_tokenizer_v2.onnx": 496_082_973,
    "speech_tokenizer_v3.onnx": 969_451_503,
}


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


def reference(folder, version, clips, mode=(), **more):
    for name in clips:
        audio = checks.clip(name)
        soundfile.write(
            folder / f"{name}.wav", (audio.samples * 32_768).astype(np.int16), audio.sample_rate
        )  # 16 bits, as the clips have
    mel = dict(vars(checks.MELS[version]))
    mel |= {"sampling_rate": mel.pop("sample_rate"), "win_size": mel["n_fft"], "center": False}
    job = {"version": version, "mel": mel, "clips": list(clips), **more}
    (folder / "job.json").write_text(json.dumps(job))
    OTHERS.run("tests.models.cosyvoice.reference_encoders", folder, *mode)
    found = {name: checks.thinned(value) for name, value in np.load(folder / "found.npz").items()}
    for name in () if mode else clips:
        assert found.pop(f"{name}: onnxruntime tokens").tolist() == found[f"{name}: untrimmed tokens"].tolist()
    return found


def test_the_committed_outputs_are_the_references(version, folder, regenerate):
    found = reference(twins.write(folder, version), version, checks.CLIPS)
    check_committed(f"encoders-v{version}", found, regenerate)


@pytest.mark.parametrize("opset", [14, 17])
def test_torchs_own_export_converts(version, opset, folder):
    """No graph of ours takes part. Opset 17 has a node for a layer norm, and 14 spells it out."""
    tensors, width, depth = twins.tokenizer_tensors(version, full=False)
    np.savez(folder / "weights.npz", **tensors, **twins.campplus_tensors(full=False))
    expected = reference(folder, version, ["short"], mode=["export"], width=width, depth=depth, opset=opset)
    cloner, audio = checks.build(checks.convert(folder, version), version), checks.clip("short")
    ours, encoded = checks.clone(cloner, audio)
    assert_module_matches(checks.thinned(encoded), expected["encoded"], "encoded")
    assert_module_matches(ours["speaker"], expected["speaker"], "speaker")
    assert cloner.tokenize(audio).tolist() == expected["tokens"].tolist()


def test_full_size_matches(version, folder, checkpoints):
    names = ("campplus.onnx", f"speech_tokenizer_v{version}.onnx")
    released = checkpoints.get("cosyvoice")
    if released and (released / names[1]).is_file():
        for name in names:
            (folder / name).symlink_to(released / name)
    else:
        twins.write(folder, version, full=True)
    for name in names:
        # A twin has the weights of the release, but fewer of the nodes that compute shapes.
        missing = RELEASED_BYTES[name] - (folder / name).stat().st_size
        print(f"{name}: {missing} bytes short of the release")
        assert 0 <= missing < 500_000
    expected = reference(folder, version, ["resampled"])
    checks.check_clip(checks.build(checks.convert(folder, version), version), "resampled", expected)
