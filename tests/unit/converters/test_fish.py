import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import mlx_engines
from mlx_engines import CheckpointError
from tests.models.fish import twin
from tests.support.torch_writer import save_torch

SHARD = "model-00002-of-00002.safetensors"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return twin.write(tmp_path_factory.mktemp("fish"))


@pytest.fixture
def checkpoint(original, tmp_path):
    return shutil.copytree(original, tmp_path / "checkpoint")


def convert(checkpoint, output):
    return mlx_engines.convert("fish", checkpoint, output=output, quantize="fp32")


def codec_tensors():
    return {name: twin.value(name, shape) for name, shape in twin.codec_shapes(twin.codec_sizes(False)).items()}


def test_a_bundle_carries_the_notice_and_names_what_was_dropped(original, tmp_path):
    report = convert(original / "codec.pth", tmp_path / "bundle")
    assert "Fish Audio Research License" in (report.path / "NOTICE").read_text(encoding="utf-8")
    assert report.discarded == ("quantizer.pre_module.causal_mask", "quantizer.pre_module.freqs_cis")


def test_one_file_and_a_training_codec_give_the_same_weights(original, checkpoint, tmp_path):
    shards = sorted(checkpoint.glob("model-*"))
    save_file(load_file(shards[0]) | load_file(shards[1]), checkpoint / "model.safetensors")
    (checkpoint / "model.safetensors.index.json").unlink()
    tensors = {f"state_dict.generator.{name}": value for name, value in codec_tensors().items()}
    save_torch(tensors | {"state_dict.discriminator.weight": np.ones(3)}, checkpoint / "codec.pth")
    first, second = convert(original, tmp_path / "a").path, convert(checkpoint, tmp_path / "b").path
    for name in ("slow", "fast", "encoder", "codec"):
        assert (first / f"{name}.safetensors").read_bytes() == (second / f"{name}.safetensors").read_bytes()


def edit_json(name, change):
    def damage(folder):
        content = json.loads((folder / name).read_text())
        change(content)
        (folder / name).write_text(json.dumps(content))

    return damage


def add_tensor(folder):
    save_file(load_file(folder / SHARD) | {"text_model.model.output.weight": np.ones(2, "f")}, folder / SHARD)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / SHARD).unlink(), f"lacks {SHARD}"),
        (lambda folder: (folder / "codec.pth").unlink(), "lacks codec.pth"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json is not a JSON object"),
        (lambda folder: save_torch(codec_tensors() | {"extra": np.ones(2)}, folder / "codec.pth"), "extra"),
        (add_tensor, "does not know: text_model.model.output.weight"),
        (edit_json("config.json", lambda config: config.update(model_type="dual_ar")), "dual_ar"),
        (edit_json("config.json", lambda config: config.update(text_config=None)), "text_config"),
        (edit_json("config.json", lambda config: config["text_config"].update(n_layer=3)), "3 layers"),
        (edit_json("config.json", lambda config: config["text_config"].update(head_dim="x")), "head_dim"),
        (edit_json("tokenizer.json", lambda tokenizer: tokenizer["added_tokens"].pop(-9)), "lacks Fish"),
    ],
)
def test_a_damaged_checkpoint_is_refused(checkpoint, tmp_path, damage, cause):
    damage(checkpoint)
    with pytest.raises(CheckpointError, match=cause):
        convert(checkpoint, tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()
