"""mizuoto-fishspeech, run afresh: on the small twin, at full width with the full codec, and on released weights."""

import json
import shutil

import numpy as np
import pytest

import mlx_engines
from tests.models.fish import checks, twin
from tests.models.fish.cases import speeches
from tests.support.others_environment import OTHERS
from tests.support.parity import check_committed

pytestmark = pytest.mark.reference


def reference(checkpoint, size, folder):
    OTHERS.run("tests.models.fish.reference", checkpoint, folder / "out.npz", size)
    with np.load(folder / "out.npz") as file:
        return dict(file)


def test_the_committed_outputs_are_the_references(checkpoint, tmp_path, regenerate):
    check_committed("fish", reference(checkpoint, "small", tmp_path), regenerate)


def test_the_full_twin_has_the_released_tensors(data_dir):
    codec = twin.codec_shapes(twin.codec_sizes(full=True))
    assert (len(codec), round(sum(map(np.prod, codec.values())) / 1e6)) == (535, 391)
    if data_dir is None:
        pytest.skip("needs --data")
    rows = (line.split("\t") for line in (data_dir / "fish-s2-pro" / "model.tensors.tsv").read_text().splitlines())
    listed = {name: tuple(map(int, shape.split(","))) for name, _, shape in rows}
    assert twin.model_shapes(twin.config_of("s2-pro", True, 151643)) == listed


def test_prompts_with_qwens_vocabulary(data_dir, tmp_path):
    if data_dir is None:
        pytest.skip("needs --data")
    description = twin.tokenizer_of(data_dir)
    (tmp_path / "tokenizer.json").write_text(json.dumps(description))
    checks.check_prompts(description, reference(tmp_path, "tokens", tmp_path))


def test_full_width(checkpoints, data_dir, tmp_path):
    """Released weights need 20 GB of memory, first for the reference and then for us."""
    checkpoint = checkpoints.get("fish") or twin.write(tmp_path, "shallow", full=True, data=data_dir)
    try:
        expected = reference(checkpoint, "full", tmp_path)
        bundle = mlx_engines.convert("fish", checkpoint, output=tmp_path / "bundle", quantize="fp32").path
        tts = mlx_engines.load(bundle)
        checks.check_prompts(checks.description_of(bundle), expected)
        checks.check_encoder(tts, expected, full=True)
        checks.check_codec(tts, expected)
        for name in speeches(full=True):
            checks.check_logits(tts, expected, name, full=True)
            checks.check_speech(tts, expected, name, full=True)
    finally:
        shutil.rmtree(tmp_path)  # 7 GB
