"""Checkpoints and LoRAs as people have them."""

import json
import shutil
from unittest import mock

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import mlx_engines
from mlx_engines import CheckpointError
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.download import HubFile
from mlx_engines.converters.models.voxcpm.files import locate, with_base
from mlx_engines.loading.resolve import find_source
from tests.models.voxcpm import twin
from tests.support.torch_writer import save_torch


@pytest.fixture
def folder(twins, tmp_path):
    return shutil.copytree(twins(), tmp_path / "model")


@pytest.fixture
def lora(twins, tmp_path):
    return twin.write_lora(tmp_path / "checkpoints" / "latest", twins())


def weights_of(bundle):
    return [bundle.file(name).read_bytes() for name in bundle.weight_files]


def converted(source, out):
    return weights_of(Bundle.open(mlx_engines.convert("voxcpm", source, output=out / "bundle", quantize="fp32").path))


def edit(path, change):
    content = json.loads(path.read_bytes())
    change(content)
    path.write_text(json.dumps(content))


def test_each_variant_is_told_from_its_files(models):
    found = [(tts._model.bundle.manifest.variant, tts.sample_rate) for tts in map(models, twin.VARIANTS)]
    assert found == [("voxcpm2", 48_000), ("voxcpm1.5", 44_100), ("voxcpm-0.5b", 16_000)]


def test_the_engine_is_known_from_a_folder_or_a_file(folder, lora):
    paths = [folder, folder / "model.safetensors", folder / "audiovae.pth", lora, *lora.iterdir()]
    assert {find_source(None, path)[0].name for path in paths} == {"voxcpm"}
    assert [next(iter(locate(path))) for path in paths] == ["model"] * 3 + ["lora"] * 3


def test_other_formats_give_the_same_bundle(tts, folder, tmp_path):
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config, indent=1), "utf-8-sig", newline="\r\n")
    (folder / "model.safetensors").unlink(), (folder / "audiovae.pth").unlink()
    compiled = {name.replace("estimator.", "estimator._orig_mod."): x for name, x in twin.model_layout(config).items()}
    save_torch(compiled, folder / "pytorch_model.bin")
    save_file(dict(twin.vae_layout(config, "2")), folder / "audiovae.safetensors")
    assert converted(folder, tmp_path) == weights_of(tts._model.bundle)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda own: own.update(architecture="voxcpm9"), "architecture 'voxcpm9'"),
        (lambda own: own.update(architecture="voxcpm"), "audiovae.pth: the tensor|does not know: fusion"),
        (lambda own: own.pop("lm_config"), "missing required field `lm_config`"),
        (lambda own: own.update(patch_size=0), "patch_size"),
        (lambda own: own.update(residual_lm_num_layers=3), "3 layers in residual_lm"),
        (lambda own: own["lm_config"]["rope_scaling"]["short_factor"].pop(), "15 RoPE factors for the heads of 32"),
        (lambda own: own["dit_config"].update(num_heads=8), "q_proj.weight has the shape"),
        (lambda own: own["audio_vae_config"].update(decoder_rates=[8, 8]), "decoder.model.3.block.1"),
    ],
)
def test_a_config_that_does_not_fit_is_refused(folder, tmp_path, change, cause):
    edit(folder / "config.json", change)
    with pytest.raises(CheckpointError, match=cause):
        converted(folder, tmp_path)


def test_missing_files_are_named(folder):
    (folder / "tokenizer.json").unlink(), (folder / "model.safetensors").unlink()
    with pytest.raises(CheckpointError, match=r"lacks model.safetensors or pytorch_model.bin, tokenizer.json"):
        mlx_engines.load(folder)


def test_a_pickled_lora_with_a_base_beside_the_trainer_gives_the_same_bundle(models, folder, lora, tmp_path):
    save_torch({"state_dict": load_file(lora / "lora_weights.safetensors")}, lora / "lora_weights.ckpt")
    (lora / "lora_weights.safetensors").unlink()
    edit(lora / "lora_config.json", lambda own: own.update(base_model="./model/"))
    assert converted(lora, tmp_path) == weights_of(models("2", True)._model.bundle)


@pytest.mark.parametrize(
    ("named", "repo"),
    [
        ("openbmb/VoxCPM2", "VoxCPM2"),
        ("voxcpm1.5", "VoxCPM1.5"),
        ("/gone/VoxCPM-0.5B/", "VoxCPM-0.5B"),
        ("D:\\models\\openbmb__VoxCPM1.5", "VoxCPM1.5"),
        ("/gone/hub/models--openbmb--VoxCPM2/snapshots/32279eff", "VoxCPM2"),
        ("/gone/modelscope/OpenBMB/VoxCPM1___5", "VoxCPM1.5"),
    ],
)
def test_a_loras_base_from_another_machine_is_the_released_model_of_that_name(lora, named, repo):
    edit(lora / "lora_config.json", lambda own: own.update(base_model=named))
    with mock.patch.object(HubFile, "fetch", lambda file: file.repo):
        assert with_base(locate(lora))["model"] == f"openbmb/{repo}"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda own, _: own.update(base_model="/gone/VoxCPM2/my-finetune"), "set base_model in"),
        (lambda own, _: own.update(base_model=None), "set base_model in"),
        (lambda own, twins: own.update(base_model=str(twins("1.5"))), "has the shape|adapts no layer"),
        (lambda own, _: own["lora_config"].update(r=8), r"lora_A has the shape \[4, "),
        (lambda own, _: own.pop("lora_config"), "is not a LoRA's config"),
    ],
)
def test_a_lora_that_does_not_fit_is_refused(twins, lora, tmp_path, change, cause):
    edit(lora / "lora_config.json", lambda own: change(own, twins))
    with pytest.raises(CheckpointError, match=cause):
        converted(lora, tmp_path)


def test_a_lora_needs_its_config_and_may_hold_nothing_else(lora, tmp_path):
    path = lora / "lora_weights.safetensors"
    save_file(load_file(path) | {"stop_head.weight": np.ones((2, 128), np.float32)}, path)
    with pytest.raises(CheckpointError, match=r"stop_head.weight adapts no layer"):
        converted(lora, tmp_path)
    (lora / "lora_config.json").unlink()
    with pytest.raises(CheckpointError, match=r"lacks lora_config.json"):
        converted(lora, tmp_path)
