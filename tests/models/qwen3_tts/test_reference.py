"""Qwen3-TTS against the qwen-tts package. The full-size tests need about 8 GB of memory."""

import json
import math
import shutil

import numpy as np
import pytest

import mlx_engines
from mlx_engines.g2p.models.qwen3_tts import Qwen3Tokenizer, describe
from tests.models.qwen3_tts import cases, checks
from tests.models.qwen3_tts import twin as twins
from tests.models.qwen3_tts import twin_codec as qwen3_tts_codec
from tests.support.others_environment import OTHERS
from tests.support.parity import assert_same_audio, check_committed

pytestmark = pytest.mark.reference


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    yield tmp_path
    shutil.rmtree(tmp_path)  # gigabytes


@pytest.fixture
def data(data_dir):
    return data_dir or pytest.skip("needs --data")


def run(folder, command, *arguments):
    OTHERS.run("tests.models.qwen3_tts.reference", command, folder / "out.npz", *arguments)
    with np.load(folder / "out.npz") as file:
        return dict(file)


def compare(folder, checkpoint, variant, size):
    fresh = run(folder, "twin", checkpoint, variant, size)
    tts = mlx_engines.load(checkpoint, quantize="fp32")
    for name, case in cases.CASES[variant].items():
        checks.check_case(tts, name, case, fresh, size)


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_small_twins_give_the_committed_outputs(variant, folder, regenerate):
    fresh = run(folder, "twin", twins.write(folder / "twin", variant), variant, "small")
    for name in [name for name in fresh if name.endswith("scores")]:
        fresh[name] = np.nan_to_num(fresh[name], neginf=cases.RULED_OUT)
    check_committed(f"qwen3-tts-{variant}", fresh, regenerate)


@pytest.mark.parametrize("variant", ["0.6b-customvoice", "0.6b-base"])
def test_full_twins(variant, folder, data_dir):
    compare(folder, twins.write(folder / "twin", variant, full=True, data=data_dir), variant, "full")


@pytest.mark.parametrize("variant", ["1.7b-customvoice", "1.7b-voicedesign"])
def test_full_width(variant, folder, data_dir):
    compare(folder, twins.write(folder / "twin", variant, full=True, data=data_dir, layers=4), variant, "full")


def test_released_weights(folder, checkpoints):
    checkpoint = checkpoints.get("qwen3-tts") or pytest.skip("needs --checkpoint qwen3-tts=FOLDER")
    config = json.loads((checkpoint / "config.json").read_text())
    named = {kind: variant for variant, kind in twins.VARIANTS.items()}
    compare(folder, checkpoint, named[config["tts_model_size"], config["tts_model_type"]], "full")


def test_ids_of_the_small_vocabulary(folder, regenerate):
    check_committed("qwen3-tts-ids", run(folder, "ids", twins.write(folder / "twin")), regenerate)


def test_ids_of_the_real_vocabulary(folder, data):
    twin = twins.write(folder / "twin", data=data)
    vocabulary, merges = twins.vocabulary_files(data)
    fresh = run(folder, "ids", twin)
    checks.check_ids(Qwen3Tokenizer(describe(json.loads(vocabulary), merges.decode())[0]), fresh)
    local = run(folder, "local_ids", twin)
    changed = [text for i, text in enumerate(cases.TEXTS) if local[str(i)].tolist() != fresh[str(i)].tolist()]
    print(f"upstream's ids change, for a model in a local folder, in: {changed}")


def test_full_twins_have_the_released_layout(data):
    def listing(name):
        rows = (line.split("\t") for line in (data / "qwen3-tts" / f"{name}.tensors.tsv").read_text().splitlines())
        return {name: tuple(map(int, shape.split(","))) for name, _, shape in rows}

    assert twins.shapes(twins.config("1.7b-voicedesign", True, 0)) == listing("1.7b-voicedesign")
    assert qwen3_tts_codec.shapes(qwen3_tts_codec.config(True)) == listing("speech_tokenizer")
    # The other variants have no listing, but a file is its values and a header of some 120 bytes a tensor.
    rows = [line.split("\t") for line in (data / "qwen3-tts" / "release-files.tsv").read_text().splitlines()]
    sizes = {repo.lower().partition("12hz-")[2]: size for repo, _, path, size, _ in rows if path == "model.safetensors"}
    for variant in twins.VARIANTS:
        shapes = twins.shapes(twins.config(variant, True, 0))
        header = int(sizes[variant]) - 2 * sum(map(math.prod, shapes.values()))
        assert 115 < header / len(shapes) < 130, variant


def test_the_largest_twin_converts(folder, data_dir):
    twin = twins.write(folder / "twin", "1.7b-base", full=True, data=data_dir)
    report = mlx_engines.convert("qwen3-tts", twin, output=folder / "bundle")
    print(f"int8: {report.size / 1e9:.2f} GB")
    assert all("quantizer" in name for name in report.discarded)


def test_thirty_seconds_of_the_full_codec(folder):
    twin = twins.write(folder / "twin", full_codec=True)
    fresh = run(folder, "long", twin, 375)
    codec = mlx_engines.load(twin, quantize="fp32")._model.network.codec
    codes = cases.codes(375, 16, 2048)
    streamed, whole = checks.decode(codec, codes, 12), checks.decode(codec, codes, 375)
    assert_same_audio(streamed, whole, "streamed against whole")
    assert_same_audio(streamed, fresh["unbroken"], "streamed against upstream's unbroken decode")
    restart = 300 * 1920
    assert_same_audio(streamed[:restart], fresh["chunked"][:restart], "against upstream's own, before it restarts")
    gap, level = (fresh["chunked"] - fresh["unbroken"])[restart:], fresh["unbroken"][restart:].std()
    print(f"upstream after its restart: error {np.abs(gap).max():.1e}, {20 * np.log10(level / gap.std()):.1f} dB")
    assert np.abs(gap).max() > 1e-4
