import json

import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16)
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import mlx_engines
from mlx_engines import CheckpointError
from mlx_engines.bundles import catalog
from mlx_engines.bundles.bundle import Bundle
from tests.models.qwen3_tts import twin as twins


def convert(twin, name="bundle", **options):
    return Bundle.open(mlx_engines.convert("qwen3-tts", twin, output=twin.parent / name, **options).path).manifest


@pytest.fixture
def twin(tmp_path):
    return twins.write(tmp_path / "twin", "0.6b-base")


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_a_bundle_is_what_the_catalog_says(variant, tmp_path):
    twin, entry = twins.write(tmp_path / "twin", variant), catalog.find(f"qwen3-tts-{variant}")
    manifest = convert(twin)
    assert (manifest.variant, manifest.languages) == (entry.name, entry.languages)
    assert all((twin / file.path).is_file() for file in entry.files.values())
    assert any(name.startswith("encoder.") for name in manifest.tensors) == variant.endswith("base")


def test_int4_is_for_the_talkers_layers_alone(twin):
    tensors = convert(twin, quantize="int4").tensors
    assert tensors["text.embedding.weight"].precision == "int8"
    narrow = [name for name, entry in tensors.items() if entry.precision == "int4"]
    assert {name.rpartition(".layers")[0] or name for name in narrow} == {"talker"}


def test_shards_give_the_same_files(twin):
    whole = convert(twin).files
    tensors = load_file(twin / "model.safetensors")
    (twin / "model.safetensors").unlink()
    places = {name: f"model-{index % 2}.safetensors" for index, name in enumerate(tensors)}
    for shard in set(places.values()):
        save_file({name: tensors[name] for name in tensors if places[name] == shard}, twin / shard)
    (twin / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    assert convert(twin, "sharded").files == whole


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("model", lambda t: t.pop("talker.codec_head.weight"), "codec_head.weight is missing"),
        ("model", lambda t: t.update(extra=np.ones(1)), "does not know: extra"),
        ("model", lambda t: t.update({"speaker_encoder.fc.bias": np.ones(3)}), "fc.bias has the shape"),
        ("speech_tokenizer/model", lambda t: t.update(extra=np.ones(1)), "does not know: extra"),
    ],
)
def test_wrong_tensors_are_refused(file, change, cause, twin):
    tensors = load_file(twin / f"{file}.safetensors")
    change(tensors)
    save_file(tensors, twin / f"{file}.safetensors")
    with pytest.raises(CheckpointError, match=cause):
        convert(twin)


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("config", lambda c: c.pop("talker_config"), "talker_config"),
        ("config", lambda c: c.update(tts_model_type="other"), "configs are not those"),
        ("config", lambda c: c.update(tts_pad_token_id=10**6), "beyond its text embedding"),
        ("config", lambda c: c["talker_config"].update(codec_bos_id=-1), "beyond its codec embedding"),
        ("vocab", lambda c: c.pop("Hello"), "tokenizer is damaged"),
        ("speech_tokenizer/config", lambda c: c.update(output_sample_rate=16000), "24000 Hz"),
        ("speech_tokenizer/config", lambda c: c["encoder_config"].update(pad_mode="reflect"), "pad_mode"),
    ],
)
def test_wrong_configs_are_refused(file, change, cause, twin):
    content = json.loads((twin / f"{file}.json").read_text())
    change(content)
    (twin / f"{file}.json").write_text(json.dumps(content))
    with pytest.raises(CheckpointError, match=cause):
        convert(twin)


def test_a_missing_codec_is_named(twin):
    (twin / "speech_tokenizer" / "model.safetensors").unlink()
    with pytest.raises(CheckpointError, match="lacks speech_tokenizer/model"):
        convert(twin)
