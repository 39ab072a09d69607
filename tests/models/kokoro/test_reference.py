"""The `kokoro` and `misaki` packages and onnxruntime, on the twin and on the released weights."""

import json

import numpy as np
import onnx
import pytest

import mlx_engines
from mlx_engines.converters.models.kokoro.onnx_export import read_export
from mlx_engines.converters.models.kokoro.recipe import SAMPLE_RATE
from tests.models.kokoro import cases, checks, environment, twin
from tests.support import precision
from tests.support.compute import PATHS, on_path
from tests.support.parity import assert_module_matches, check_committed, given_noise

pytestmark = pytest.mark.reference
RUNNER = "tests.models.kokoro.reference"


def upstream(folder, text, out):
    environment.with_tagger().run(RUNNER, "stages", folder, text, out)
    return dict(np.load(out))


@pytest.fixture(scope="module")
def released():
    return environment.released()


@pytest.fixture(scope="module")
def released_pth(tmp_path_factory):
    return environment.in_upstreams_layout(tmp_path_factory.mktemp("kokoro-pth"))


@pytest.fixture(scope="module")
def expected(released_pth):
    return upstream(released_pth, cases.LONG_TEXT, released_pth / "stages.npz")


def test_the_committed_stages_are_upstreams(kokoro_twin, tmp_path, regenerate):
    fresh = upstream(kokoro_twin("pth"), cases.TEXT, tmp_path / "stages.npz")
    check_committed("kokoro", fresh, regenerate)


def test_the_committed_phonemes_are_misakis(tmp_path, regenerate):
    fresh = cases.PHONEMES if regenerate else tmp_path / "phonemes.json"
    environment.with_tagger().run(RUNNER, "phonemes", fresh)
    assert fresh.read_bytes() == cases.PHONEMES.read_bytes()


@pytest.mark.parametrize("path", PATHS)
def test_each_stage_on_the_released_weights(released, expected, path):
    with on_path(path):
        checks.check_stages(mlx_engines.load(released, quantize="fp32"), expected)


@pytest.mark.parametrize("name", cases.REQUESTS)
def test_text_to_audio_from_upstreams_layout(released_pth, expected, name):
    checks.check_speech(mlx_engines.load(released_pth, quantize="fp32"), cases.LONG_TEXT, expected, name)


def test_with_its_own_source_the_audio_is_as_near_as_upstreams_float64(released, expected):
    with given_noise(cases.NOISE_SEED):
        ours = mlx_engines.load(released, quantize="fp32").synthesize(cases.LONG_TEXT)
    narrow, wide = (
        mlx_engines.Audio(expected[f"plain {own}"][0], SAMPLE_RATE) for own in ("audio", "float64 free audio")
    )
    error, spread = (precision.mel_error(own, wide, SAMPLE_RATE) for own in (ours, narrow))
    print(f"from upstream's float64, in dB of mel: ours {error:.3f}, its float32 {spread:.3f}")
    print(f"its float32 is {np.abs(narrow.samples - wide.samples).max():.2f} from its float64 in a sample")
    assert error <= spread


def test_onnxruntime_finds_the_same_prosody_in_the_export(released, expected, tmp_path):
    """Upstream is given the tensors as we read them from the export, so this is what shows that they are read right."""
    model, theirs = onnx.load(released / "onnx/model.onnx"), checks.of_request(expected, "plain")
    inner = ["/encoder/Clip", "/encoder/F0_proj/Conv", "/encoder/N_proj/Conv", "/decoder/decoder/decode.3/Div_4"]
    model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(f"{name}_output_0") for name in inner)
    onnx.save(model, tmp_path / "model.onnx")
    style = np.concatenate([theirs["timbre"], theirs["style"]], axis=1)
    np.savez(tmp_path / "in.npz", input_ids=theirs["ids"], style=style, speed=np.ones(1, "f"))
    environment.KOKORO.run(
        f"{RUNNER}_graph", "outputs", *(tmp_path / name for name in ("model.onnx", "in.npz", "out.npz"))
    )
    _, frames, *found = np.load(tmp_path / "out.npz").values()
    np.testing.assert_array_equal(frames.ravel(), theirs["frames"])
    for name, value in zip(("pitch", "energy", "latents"), found, strict=True):
        assert_module_matches(value.swapaxes(1, 2), theirs[name], f"onnxruntime's {name}")


def test_the_catalog_and_the_twin_have_the_released_voices_symbols_and_shapes(released, tmp_path):
    from mlx_engines.bundles.catalog.kokoro import VOICES

    assert sorted(VOICES) == sorted(file.stem for file in released.glob("voices/*.bin"))
    assert list(json.loads((released / "tokenizer.json").read_text())["model"]["vocab"]) == ["$", *twin.SYMBOLS]
    (theirs, config), (ours, twins) = (
        read_export(folder / "onnx/model.onnx") for folder in (released, twin.write(tmp_path, full=True))
    )
    assert {name: own.shape for name, own in ours.items() if ".stft." not in name} == {
        name: own.shape for name, own in theirs.items() if ".stft." not in name
    }
    assert twins == config
