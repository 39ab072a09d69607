"""Both layouts, as users have them, and the files that cannot be converted."""

import json
import shutil
from unittest import mock

import numpy as np
import onnx
import pytest

import mlx_engines
from mlx_engines.bundles import catalog
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.download import HubFile
from mlx_engines.errors import CheckpointError
from mlx_engines.loading.resolve import find_source
from tests.models.kokoro import twin
from tests.support.values import normal


@pytest.fixture
def copy_of(kokoro_twin, tmp_path):
    return lambda variant: shutil.copytree(kokoro_twin(variant), tmp_path / "my kokoro")


def convert(source, tmp_path):
    return Bundle.open(mlx_engines.convert("kokoro", source, output=tmp_path / "bundle", quantize="fp32").path)


@pytest.mark.parametrize(
    ("variant", "inside"),
    [("onnx", ""), ("onnx", "onnx"), ("onnx", "onnx/model.onnx"), ("pth", ""), ("pth", "kokoro-v1_0.pth")],
)
def test_a_checkpoint_is_recognised_by_its_folder_or_its_file(kokoro_twin, tmp_path, variant, inside):
    assert find_source(None, kokoro_twin(variant) / inside)[0].name == "kokoro"
    assert convert(kokoro_twin(variant) / inside, tmp_path).manifest.voices == twin.VOICES


def test_the_catalogs_files_give_all_54_voices(kokoro_twin, monkeypatch, tmp_path):
    def fetch(file):
        return kokoro_twin() / ("voices/af_sky.bin" if file.path.startswith("voices/") else file.path)

    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path))
    with mock.patch.object(HubFile, "fetch", fetch):
        manifest = Bundle.open(mlx_engines.fetch_model("kokoro")).manifest
    assert (len(set(manifest.voices)), manifest.default_voice) == (54, "af_heart")
    assert manifest.languages == catalog.find("kokoro-82m").languages


def test_a_norms_own_weights_are_folded_in(tmp_path):
    """A checkpoint that the `kokoro` package saves has them. Scaling what they follow by their inverse undoes them."""
    state, name = twin._State(twin.SMALL), "decoder.encode.norm2"
    voices, bundles = {"af_heart": normal("voice", (510, 1, 256))}, []
    for folder in (tmp_path / "plain", tmp_path / "affine"):
        twin.write_pth(folder, state, voices, twin.config(twin.SMALL))
        bundles.append(mlx_engines.load(convert(folder, folder).path))
        # (1 + gamma)(2 n + 3) + beta is the same with gamma' = (gamma - 1) / 2 and beta' = beta - 1.5 (1 + gamma).
        (gamma, beta), (gamma_bias, beta_bias) = (np.split(state[f"{name}.fc.{own}"], 2) for own in ("weight", "bias"))
        state[f"{name}.fc.weight"] = np.concatenate([gamma / 2, beta - 1.5 * gamma])
        state[f"{name}.fc.bias"] = np.concatenate([(gamma_bias - 1) / 2, beta_bias - 1.5 * (1 + gamma_bias)])
        state |= {f"{name}.norm.weight": np.full_like(beta_bias, 2), f"{name}.norm.bias": np.full_like(beta_bias, 3)}
    plain, affine = (tts.synthesize("Row on.", seed=1).samples for tts in bundles)
    np.testing.assert_allclose(affine, plain, atol=1e-5)


def test_what_macos_leaves_among_the_voices_is_ignored(copy_of, tmp_path):
    folder = copy_of("onnx")
    (folder / "voices/._af_heart.bin").write_bytes(b"\0\5\26\7")
    assert convert(folder, tmp_path).manifest.voices == twin.VOICES


def test_a_model_that_writes_mandarin_in_bopomofo_does_not_offer_it(copy_of, tmp_path):
    folder = copy_of("pth")
    (folder / "config.json").write_text(json.dumps(twin.config(twin.SMALL) | {"vocab": twin.VOCABULARY | {"ㄅ": 170}}))
    assert "zh" not in convert(folder, tmp_path).manifest.languages


def with_config(**changes):
    return lambda path: path.write_text(json.dumps(twin.config(twin.SMALL) | changes))


def with_node(change):
    def edit(path):
        model = onnx.load(path)
        change(next(node for node in model.graph.node if node.op_type == "LSTM"))
        onnx.save(model, path)

    return edit


def cut_short(path):
    path.write_bytes(path.read_bytes()[:5000])


@pytest.mark.parametrize(
    ("variant", "file", "damage", "cause"),
    [
        ("onnx", "voices", shutil.rmtree, "has no voice"),
        ("onnx", "onnx", shutil.rmtree, "neither onnx/model.onnx nor a .pth"),
        ("onnx", "tokenizer.json", lambda path: path.unlink(), "has no tokenizer.json"),
        ("onnx", "tokenizer.json", lambda path: path.write_text("{}"), "does not describe a Kokoro model"),
        ("onnx", "onnx/model.onnx", cut_short, "not a whole ONNX file"),
        (
            "onnx",
            "onnx/model.onnx",
            with_node(lambda node: setattr(node, "op_type", "DynamicQuantizeLSTM")),
            "quantised",
        ),
        ("onnx", "onnx/model.onnx", with_node(lambda node: node.input.pop()), "not laid out as"),
        ("onnx", "voices/af_sky.bin", cut_short, "af_sky.bin is not a voice of 510 rows"),
        ("onnx", "voices/af_sky.bin", np.full(510 * 256, np.nan, "f").tofile, "af_sky.bin is not a voice"),
        ("pth", "voices/af_sky.pt", cut_short, "af_sky.pt"),
        ("pth", "other.pth", lambda path: path.touch(), "2 files named"),
        ("pth", "config.json", with_config(vocab={"a": 178}), "do not fit its 178 embeddings"),
        ("pth", "config.json", with_config(plbert={"num_attention_heads": 0}), "num_attention_heads"),
    ],
)
def test_a_checkpoint_that_cannot_be_converted_says_why(copy_of, tmp_path, variant, file, damage, cause):
    folder = copy_of(variant)
    damage(folder / file)
    with pytest.raises(CheckpointError, match=cause):
        convert(folder, tmp_path)
    assert not (tmp_path / "bundle").exists()
