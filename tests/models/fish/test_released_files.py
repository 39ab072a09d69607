"""With `--data`: the released tokenizer and config, and upstream's description of the codec."""

import gzip
import json

import pytest
from tokenizers import Tokenizer

import mlx_engines
from mlx_engines.converters.formats.plain_yaml import load_yaml
from mlx_engines.g2p.models.fish import FishTokenizer
from tests.models.fish import checks, twin
from tests.models.fish.test_reference import reference
from tests.models.qwen3_tts.cases import TEXTS
from tests.models.released_configs import assert_agrees, folder_of, overlay_file
from tests.support.parity import assert_same_audio

pytestmark = pytest.mark.reference


@pytest.fixture(scope="module")
def data(data_dir):
    return folder_of(data_dir, "fish-s2-pro")


@pytest.fixture(scope="module")
def tokenizer_file(data):
    return gzip.decompress((data / "tokenizer.json.gz").read_bytes())


def test_the_full_twins_config_and_our_ids_are_the_released_ones(data, tokenizer_file):
    config, ours = json.loads((data / "config.json").read_text()), FishTokenizer(json.loads(tokenizer_file)).describe()
    assert_agrees(twin.config_of("s2-pro", True, 151_643), config)
    ids = ours["stop"], ours["first_code"], ours["first_code"] + ours["codes"] - 1
    assert ids == (config["eos_token_id"], config["semantic_start_token_id"], config["semantic_end_token_id"])


def test_prompts(tokenizer_file, tmp_path):
    (tmp_path / "tokenizer.json").write_bytes(tokenizer_file)
    checks.check_prompts(json.loads(tokenizer_file), reference(tmp_path, "tokens", tmp_path))


def test_ids_in_ten_languages(tokenizer_file):
    ours, theirs = FishTokenizer(json.loads(tokenizer_file)), Tokenizer.from_buffer(tokenizer_file)
    for text in (*TEXTS, "<|speaker:1|>[whisper] Not so loud."):
        pieces = ("<|im_start|>user\n", text, "<|im_end|>\n", "<|im_start|>assistant\n<|voice|>")
        assert list(ours.encode([text], "en").ids) == [n for piece in pieces for n in theirs.encode(piece).ids], text


def test_a_twin_speaks_the_same_with_the_released_files(data, tokenizer_file, tmp_path):
    def spoken():
        return mlx_engines.load(tmp_path, quantize="fp32").synthesize("Hello there.", seed=0, max_frames=6).samples

    twin.write(tmp_path, data=data.parent)
    with pytest.warns(mlx_engines.SpeechWarning, match="cut off"):
        before = spoken()
        (tmp_path / "tokenizer.json").write_bytes(tokenizer_file)
        overlay_file(data / "config.json", tmp_path / "config.json")
        assert_same_audio(spoken(), before)


def test_what_we_state_of_the_codec_is_upstreams(data, fish):
    theirs, config = load_yaml((data / "modded_dac_vq.yaml").read_bytes()), fish._model.network.config
    quantizer, encoder = theirs["quantizer"], config.encoder
    assert (fish.sample_rate, list(encoder.strides)) == (theirs["sample_rate"], theirs["encoder_rates"])
    assert list(encoder.strides)[::-1] == theirs["decoder_rates"]
    assert (list(encoder.factors), config.books) == (quantizer["downsample_factor"], 1 + quantizer["n_codebooks"])
    pre, post = quantizer["pre_module"], quantizer["post_module"]
    assert (encoder.outer.window, config.codec.transformer.window) == (pre["window_size"], post["window_size"])
    for ours, stated in (
        (encoder.inner, theirs["transformer_general_config"]),
        (encoder.outer, pre["config"]),
        (config.codec.transformer, post["config"]),
    ):
        assert (ours.head_width, ours.rope_theta, ours.eps) == (
            stated["head_dim"],
            stated["rope_base"],
            stated["norm_eps"],
        )
