import json
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
from safetensors.numpy import save_file

from mlx_engines import CheckpointError
from mlx_engines.converters.formats import safetensors_file
from mlx_engines.converters.formats.safetensors_file import read_safetensors, read_shards, shards_of


@pytest.mark.parametrize("dtype", [mx.float32, mx.float16, mx.bfloat16, mx.int64])
def test_each_dtype_is_read(dtype, tmp_path):
    values = [[1, -2, 3], [40, 0, -64]]
    mx.save_safetensors(str(tmp_path / "a.safetensors"), {"w": mx.array(values).astype(dtype)})
    tensor = read_safetensors(tmp_path / "a.safetensors")["w"]
    assert tensor.shape == (2, 3)
    assert tensor.read().astype(np.float32).tolist() == values


@pytest.mark.parametrize("kept", [0, 5, 40, -1])
def test_a_truncated_file_is_refused(kept, tmp_path):
    path = tmp_path / "a.safetensors"
    mx.save_safetensors(str(path), {"w": mx.ones((8, 8))})
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(CheckpointError, match="not a whole safetensors file"):
        read_safetensors(path)


def test_shards_are_read_as_one_checkpoint(tmp_path):
    for number, name in enumerate("ab"):
        mx.save_safetensors(str(tmp_path / f"{name}.safetensors"), {name: mx.full((2,), number)})
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": {"a": "a.safetensors", "b": "b.safetensors"}}))
    shards = shards_of(index)
    assert {name: tensor.read().tolist() for name, tensor in read_shards(shards).items()} == {"a": [0, 0], "b": [1, 1]}
    with pytest.raises(CheckpointError, match="repeats the tensor a"):
        read_shards([*shards, shards[0]])


@pytest.mark.parametrize(
    "text", ["", "[]", '{"weight_map": {}}', '{"weight_map": {"a": 1}}', '{"weight_map": {"a": "../a"}}']
)
def test_a_bad_index_is_refused(text, tmp_path):
    (tmp_path / "index.json").write_text(text)
    with pytest.raises(CheckpointError, match="download it again"):
        shards_of(tmp_path / "index.json")


def test_the_header_is_parsed_again_only_after_many_bytes(tmp_path, monkeypatch):
    save_file({f"t{number}": np.full(250, number, np.float32) for number in range(100)}, tmp_path / "many.safetensors")
    tensors = read_safetensors(tmp_path / "many.safetensors")
    monkeypatch.setattr(safetensors_file, "_MOST_MAPPED", 24_999)
    monkeypatch.setattr(safetensors_file, "safe_open", opening := mock.Mock(side_effect=safetensors_file.safe_open))
    assert [tensors[f"t{number}"].read()[0] for number in range(100)] == list(range(100))
    assert opening.call_count == 4
