"""Converting the networks around the GPT from files as they are released, and refusing others by their cause."""

import json
import shutil

import numpy as np
import pytest

from mlx_engines.errors import CheckpointError
from tests.models.indextts import checks_audio as checks
from tests.models.indextts import twin_audio as twins
from tests.support.parity import committed
from tests.support.torch_writer import save_torch


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return checks.write(tmp_path_factory.mktemp("audio"), "2")


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


def test_a_trainers_checkpoint_in_upstreams_folders(folder):
    networks = {
        "cfm": twins.estimator(twins.SMALL, "2"),
        "length_regulator": twins.regulator(twins.SMALL, "2"),
        "gpt_layer": twins.gpt_layer(twins.SMALL, 64),
    }
    wrapped = {name: {f"module.{key}": value for key, value in own.items()} for name, own in networks.items()}
    save_torch({"net": wrapped, "optimizer": {"exp_avg": np.ones(3, np.float32)}}, folder / "s2mel.pth")
    (folder / "hf_cache/semantic_codec/model.safetensors").rename(folder / "hf_cache/semantic_codec_model.safetensors")
    checks.Comparison(checks.load(checks.convert(folder, "2")), "2", committed("indextts-audio-2")).flow("unguided")


def test_a_missing_file_is_named(folder):
    (folder / "hf_cache/campplus_cn_common.bin").unlink()
    with pytest.raises(CheckpointError, match=r"lacks hf_cache/campplus_cn_common\.bin"):
        checks.convert(folder, "2")


def test_an_unknown_tensor_is_named(folder):
    save_torch({**twins.statistics(twins.SMALL), "median": np.ones(3, np.float32)}, folder / "wav2vec2bert_stats.pt")
    with pytest.raises(CheckpointError, match="does not know: median"):
        checks.convert(folder, "2")


@pytest.mark.parametrize(
    ("file", "path", "value", "cause"),
    [
        ("settings.json", "s2mel.DiT.is_causal", True, "is_causal is not supported"),
        ("settings.json", "s2mel.wavenet.dilation_rate", 2, "dilation_rate"),
        ("settings.json", "s2mel", None, "in `s2mel` of its config"),
        ("settings.json", "s2mel.preprocess_params.spect_params.hop_length", 512, "does not make 512 samples"),
        ("hf_cache/bigvgan/config.json", "upsample_rates", [16, 0], "not BigVGAN's.*upsample_rates"),
        ("hf_cache/bigvgan/config.json", "upsample_rates", [16, 15], "does not fit its stride"),
        ("hf_cache/w2v-bert-2.0/config.json", "position_embeddings_type", "rotary", "not that of w2v-BERT"),
    ],
)
def test_a_config_that_would_sound_wrong_is_refused(file, path, value, cause, folder):
    node = config = json.loads((folder / file).read_text())
    *parents, key = path.split(".")
    for parent in parents:
        node = node[parent]
    node[key] = value
    (folder / file).write_text(json.dumps(config))
    with pytest.raises(CheckpointError, match=cause):
        checks.convert(folder, "2")
