"""With `--data`: large-v3's configs, whose extra language moves every later token up by one."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import mlx_engines
from tests.models.released_configs import folder_of
from tests.models.whisper.cases import CLIPS
from tests.models.whisper.checks import checkpoint
from tests.models.whisper.test_reference import compare

pytestmark = pytest.mark.reference

_SIZES = ("d_model", "num_mel_bins", "_layers", "_attention_heads", "_ffn_dim", "dtype")


def test_tiny_with_large_v3s_configs_and_token_numbers(data_dir, tiny, tmp_path):
    data, source = folder_of(data_dir, "whisper"), checkpoint("whisper-tiny")
    (folder := tmp_path / "model").mkdir()
    generation = json.loads(
        shutil.copy(data / "large-v3.generation_config.json", folder / "generation_config.json").read_text()
    )
    sizes = {
        name: value for name, value in json.loads((source / "config.json").read_text()).items() if name.endswith(_SIZES)
    }
    (folder / "config.json").write_text(json.dumps(json.loads((data / "large-v3.config.json").read_text()) | sizes))
    shutil.copy(source / "tokenizer.json", folder)
    tensors, name = load_file(source / "model.safetensors"), "model.decoder.embed_tokens.weight"
    added = generation["lang_to_id"]["<|yue|>"]
    tensors[name] = np.insert(tensors[name], added, tensors[name][added - 1], axis=0)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})

    compare(folder, CLIPS, tmp_path)
    shifted = mlx_engines.load_recognizer(folder, quantize="fp32")
    assert shifted.languages == (*tiny.languages, "yue")
    assert shifted._model.engine.config.no_speech == tiny._model.engine.config.no_speech + 1
    assert shifted.transcribe(CLIPS[1]).segments == tiny.transcribe(CLIPS[1]).segments
