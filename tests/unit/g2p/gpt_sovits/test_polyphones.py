"""G2PW from its zip to phone ids."""

import zipfile
from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import numpy as np
import pytest
from pypinyin.constants import PHRASES_DICT

from mlx_engines.errors import CheckpointError
from mlx_engines.models.gpt_sovits import polyphones as module
from mlx_engines.runtime import worker
from tests.models.gpt_sovits.twin_text import G2PW, POLYPHONES, write_g2pw
from tests.support.graphs import refused_by_metal, trace
from tests.support.parity import assert_module_matches, committed
from tests.unit.g2p.gpt_sovits.cases import build, mismatches
from tests.unit.g2p.gpt_sovits.g2pw import load, probabilities


@pytest.fixture(scope="module")
def polyphones(models, tmp_path_factory):
    return load(models, models / G2PW, tmp_path_factory.mktemp("g2pw"))


def test_probabilities_equal_onnxruntimes(polyphones):
    assert_module_matches(probabilities(polyphones), committed("gpt-sovits-g2pw")["probabilities"], "G2PW")


def test_parity_fails_with_another_context(polyphones, monkeypatch):
    monkeypatch.setattr(module, "_CONTEXT", 15)
    with pytest.raises(AssertionError):
        test_probabilities_equal_onnxruntimes(polyphones)


def test_ids_equal_the_references_and_depend_on_the_model(models, polyphones, tokenizer, monkeypatch):
    ours = build(models, polyphones=polyphones)
    assert list(mismatches(ours, "zh g2pw")) == ["银行的行长正在人行道上行走。", "中医认为，早睡早起对身体有好处。"]
    # pypinyin has these two words and upstream's list of phrases does not, so upstream leaves them to the model.
    for word in ("行长", "好处"):
        monkeypatch.delitem(PHRASES_DICT, word)
    assert mismatches(ours, "zh g2pw") == {}
    assert mismatches(tokenizer, "zh g2pw")


def test_fixed_readings_and_those_left_to_pypinyin(polyphones):
    assert polyphones("期不似山.") == ["qi2", None, None, None, None]
    assert set(polyphones("行" * 600)) <= {"hang2", "xing2", "xing4"}


def test_any_thread_may_call_it(polyphones):
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(polyphones, ["银行的行长"] * 2))
    assert found == [worker.run(lambda: polyphones("银行的行长"))] * 2


def test_metal_refuses_nothing(polyphones):
    inputs = [np.array([values], np.int32) for values in ([101, 200, 102], [1, 1], [0, 1], [0, 1])]
    assert worker.run(lambda: refused_by_metal(trace(polyphones.network, *map(mx.array, inputs)))) == []


def test_the_unpacked_folder_converts_and_int8_stays_close(models, polyphones, tmp_path):
    with zipfile.ZipFile(models / G2PW) as archive:
        archive.extractall(tmp_path)
    narrow = load(models, tmp_path / "G2PWModel", tmp_path, "int8")
    assert 0 < np.abs(probabilities(narrow) - probabilities(polyphones)).max() < 0.02


@pytest.mark.parametrize(
    ("replaced", "message"),
    [
        ({"g2pW": None}, "has no g2pW.onnx"),
        ({"g2pW": b"junk"}, "not a whole ONNX file"),
        ({"config": "use_mask = False"}, "other settings"),
        ({"MONOPHONIC_CHARS": "no tab"}, "table .* is damaged"),
        (
            {"POLYPHONIC_CHARS": "\n".join(f"{e[0]}\t{e[1:]}" for e in POLYPHONES[3:])},
            "classifier.weight has the shape",
        ),
    ],
)
def test_a_damaged_model_is_refused(models, replaced, message, tmp_path):
    write_g2pw(tmp_path / G2PW, **replaced)
    with pytest.raises(CheckpointError, match=message):
        load(models, tmp_path / G2PW, tmp_path)


def test_a_cut_zip_is_refused(models, tmp_path):
    (tmp_path / G2PW).write_bytes((models / G2PW).read_bytes()[:100_000])
    with pytest.raises(CheckpointError, match="not a whole zip"):
        load(models, tmp_path / G2PW, tmp_path)
