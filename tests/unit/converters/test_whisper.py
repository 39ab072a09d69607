import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import mlx_engines
from mlx_engines import CheckpointError
from mlx_engines.bundles.bundle import Bundle
from tests.models.whisper.cases import CLIPS
from tests.models.whisper.checks import checkpoint


@pytest.fixture
def folder(tmp_path):
    """whisper-tiny, linked."""
    (tmp_path / "model").mkdir()
    for name in ("model.safetensors", "config.json", "generation_config.json", "tokenizer.json"):
        (tmp_path / "model" / name).symlink_to(checkpoint("whisper-tiny") / name)
    return tmp_path / "model"


def edit(path, **changes):
    content = json.loads(path.read_bytes()) | changes
    path.unlink()
    path.write_text(json.dumps({key: value for key, value in content.items() if value is not None}))


def take_weights(folder):
    tensors = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    return tensors


def test_shards_and_a_plain_vocabulary_give_the_same_bundle(folder):
    tensors = take_weights(folder)
    places = {name: f"model-0000{number % 2 + 1}-of-00002.safetensors" for number, name in enumerate(tensors)}
    for shard in set(places.values()):
        save_file({name: value for name, value in tensors.items() if places[name] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    (folder / "vocab.json").write_text(
        json.dumps(json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"])
    )
    ours, listed = (Bundle.open(mlx_engines.fetch_model(m, quantize="fp32")) for m in (folder, "whisper-tiny"))
    assert ours.manifest.files == listed.manifest.files
    assert (ours.manifest.variant, ours.manifest.languages[:2]) == ("whisper-tiny", ("en", "zh"))


def test_half_precision_128_bands_and_english_only(folder):
    tensors = {name: value.astype(np.float16) for name, value in take_weights(folder).items()}
    tensors["model.encoder.conv1.weight"] = np.pad(tensors["model.encoder.conv1.weight"], [(0, 0), (0, 48), (0, 0)])
    save_file(tensors, folder / "model.safetensors")
    edit(folder / "generation_config.json", is_multilingual=False, lang_to_id=None, task_to_id=None)
    recognizer = mlx_engines.load_recognizer(folder, quantize="fp16")
    assert (recognizer.languages, recognizer._model.network.encoder.bands) == (("en",), 128)
    steps = recognizer._model.engine.read(mlx_engines.read_audio(CLIPS[0]).samples, None)
    assert next(reading for reading in steps if reading.tokens).tokens[0] >= 50364  # a timestamp


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("config.json", {"encoder_attention_heads": 7}),
        ("config.json", {"activation_function": "relu"}),
        ("generation_config.json", {"lang_to_id": None}),
        ("generation_config.json", {"suppress_tokens": [99_999]}),
        ("tokenizer.json", {"model": {"vocab": {"a": 0}}}),
    ],
)
def test_configs_that_do_not_fit_are_refused(folder, name, changes):
    edit(folder / name, **changes)
    with pytest.raises(CheckpointError, match="not Whisper's"):
        mlx_engines.convert("whisper", folder, output=folder.parent / "out")
    assert not (folder.parent / "out").exists()


def test_a_missing_file_is_named(folder):
    (folder / "generation_config.json").unlink()
    with pytest.raises(CheckpointError, match=r"lacks generation_config\.json"):
        mlx_engines.load_recognizer(folder)
