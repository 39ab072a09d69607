"""With `--data`: the released configs."""

import json
import shutil

import pytest

import mlx_engines
from tests.models.qwen3_tts import twin as twins
from tests.models.qwen3_tts import twin_codec
from tests.models.qwen3_tts.test_constants import check_request
from tests.models.qwen3_tts.test_reference import compare
from tests.models.released_configs import assert_agrees, folder_of, overlay_file
from tests.models.used_constants import recorded

pytestmark = pytest.mark.reference


@pytest.fixture(scope="module")
def data(data_dir):
    return folder_of(data_dir, "qwen3-tts")


def test_the_full_twins_configs_are_the_released_ones(data):
    model, codec = (
        json.loads((data / f"{name}.config.json").read_text()) for name in ("0.6b-customvoice", "speech_tokenizer")
    )
    vocabulary = json.loads(twins.vocabulary_files(data.parent)[0])
    assert_agrees(twins.config("0.6b-customvoice", True, len(vocabulary)), model)
    assert_agrees(twin_codec.config(True), codec)
    assert vocabulary["assistant"] == model["assistant_token_id"]  # the converter goes by the vocabulary


def test_the_released_sampling_defaults_and_limit(data, twin, tmp_path):
    folder = shutil.copytree(twin("0.6b-base"), tmp_path / "twin")
    released = json.loads(shutil.copy(data / "generation_config.json", folder / "generation_config.json").read_text())
    tts = mlx_engines.load(folder, quantize="fp32")
    check_request(tts, recorded("qwen3_tts")["unstated request"] | released)
    with pytest.raises(mlx_engines.InputError, match=f"max_frames.* {released['max_new_tokens']}"):
        tts.synthesize("Hi.", max_frames=released["max_new_tokens"] + 1)


@pytest.mark.parametrize("variant", ["0.6b-customvoice", "0.6b-base"])
def test_parity_holds_with_every_released_key_and_the_real_vocabulary(variant, data, tmp_path):
    folder = twins.write(tmp_path / "twin", variant, data=data.parent)
    if variant.endswith("customvoice"):
        overlay_file(data / f"{variant}.config.json", folder / "config.json")
    overlay_file(data / "speech_tokenizer.config.json", folder / "speech_tokenizer" / "config.json")
    shutil.copy(data / "generation_config.json", folder)
    compare(tmp_path, folder, variant, "small")
