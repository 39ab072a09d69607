"""Checkpoints as people have them, damaged ones, and the licence."""

import json
import shutil
from unittest import mock

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import mlx_engines
from mlx_engines import CheckpointError, InputError
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.download import HubFile


@pytest.fixture
def folder(source, tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    return shutil.copytree(source, tmp_path / "model")


def files_of(model, **options):
    return Bundle.open(mlx_engines.fetch_model(model, quantize="fp32", **options)).manifest.files


def edit(path, change):
    change(content := json.loads(path.read_text("utf-8")))
    path.write_text(json.dumps(content))


def test_the_released_model_needs_both_licences_accepted(folder):
    (folder / "audio_tokenizer" / "LICENSE").write_text("The codec's terms.")
    with mock.patch.object(HubFile, "fetch", lambda file: folder / file.path):
        with pytest.raises(InputError, match=r"CC BY-NC.*Higgs Audio 2 Community License.*--accept-license"):
            mlx_engines.fetch_model("omnivoice")
        bundle = mlx_engines.fetch_model("omnivoice", accept_license=True)
    assert "Built with Higgs Materials" in (bundle / "NOTICE").read_text("utf-8")
    assert (bundle / "LICENSE-codec").read_text() == "The codec's terms."


def test_a_fine_tune_without_a_codec_gets_the_released_one(tts, source, folder):
    shutil.rmtree(folder / "audio_tokenizer")
    with mock.patch.object(HubFile, "fetch", lambda file: source / file.path):
        with pytest.raises(InputError, match="--accept-license"):
            files_of(folder)
        assert files_of(folder, accept_license=True) == tts._bundle.manifest.files


def test_shards_and_the_config_of_an_older_transformers(tts, folder):
    tensors = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    places = {name: f"model-{index % 2}.safetensors" for index, name in enumerate(tensors)}
    for shard in set(places.values()):
        save_file({name: tensors[name] for name in tensors if places[name] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    edit(folder / "config.json", lambda own: own["llm_config"].update(own["llm_config"].pop("rope_parameters")))
    assert files_of(folder) == tts._bundle.manifest.files


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("config.json", lambda own: own.update(num_audio_codebook=3), "does not have the 3 codebooks"),
        ("config.json", lambda own: own.update(audio_vocab_size=99), "99 for audio_vocab_size"),
        ("config.json", lambda own: own.pop("llm_config"), "None for llm_config"),
        ("config.json", lambda own: own["llm_config"].update(num_hidden_layers=3), "3 layers"),
        ("config.json", lambda own: own["llm_config"].update(head_dim="32"), "'32' for head_dim"),
        ("config.json", lambda own: own["llm_config"]["rope_parameters"].update(rope_type="yarn"), "'yarn'"),
        ("audio_tokenizer/config.json", lambda own: own.update(sample_rate=22_050), "one frame rate"),
        ("tokenizer.json", lambda own: own["added_tokens"].pop(), r"lacks <\|text_end\|>"),
        ("tokenizer.json", lambda own: own["added_tokens"][0].update(id=9999), "more tokens than its embedding"),
    ],
)
def test_files_that_do_not_fit_are_refused_with_the_cause(folder, name, change, cause):
    edit(folder / name, change)
    with pytest.raises(CheckpointError, match=cause):
        files_of(folder)


@pytest.mark.parametrize("name", ["model.safetensors", "audio_tokenizer/model.safetensors"])
def test_conversion_is_strict(folder, name):
    save_file(load_file(folder / name) | {"stranger": np.ones(1, np.float32)}, folder / name)
    with pytest.raises(CheckpointError, match="does not know: stranger"):
        files_of(folder)


def test_a_missing_file_is_named(folder):
    (folder / "audio_tokenizer" / "config.json").unlink()
    with pytest.raises(CheckpointError, match=r"lacks audio_tokenizer/config\.json"):
        files_of(folder / "model.safetensors")
