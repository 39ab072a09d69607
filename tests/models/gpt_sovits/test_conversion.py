"""Users' pairs, as the WebUI saves them."""

import io
import json
import pickle
import shutil
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines import CheckpointError, DownloadError, SpeechWarning
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.catalog.gpt_sovits import FILES
from mlx_engines.bundles.download import HubFile
from mlx_engines.converters.formats.file_window import Refused
from mlx_engines.converters.formats.safe_pickle import load_pickle
from mlx_engines.converters.formats.torch_tensors import TensorBuilder
from mlx_engines.converters.models.gpt_sovits import helpers, recipe
from mlx_engines.converters.models.gpt_sovits.pairs import locate
from mlx_engines.converters.models.gpt_sovits.saved import Saved
from mlx_engines.g2p.models.gpt_sovits import RESOURCES
from tests.models.gpt_sovits import twin
from tests.models.gpt_sovits.comparison import speak
from tests.support.commands import speech
from tests.support.torch_writer import save_torch


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(file):
        raise DownloadError(f"cannot download {file.path}: the hub is unreachable; check the connection, or else")

    monkeypatch.setattr(HubFile, "fetch", refuse)


@pytest.fixture
def webui(twins, tmp_path):
    """An installation's folder, with the base models and no voice."""
    shutil.copytree(twins("v2").parent / "pretrained_models", tmp_path / "GPT_SoVITS/pretrained_models")
    return tmp_path


def place(source, target):
    target.parent.mkdir(exist_ok=True)
    target.symlink_to(source)
    return target


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_full_twins_have_the_released_names_and_shapes(data_dir):
    layouts = {"s1-v2": twin.gpt(True)} | {f"s2G-{v}": twin.sovits(v, True) for v in ("v2", "v2Pro", "v2ProPlus")}
    sizes = [(len(t), round(sum(map(np.prod, t.shapes.values())) / 1e6)) for t in layouts.values()]
    assert sizes == [(295, 78), (776, 53), (781, 81), (781, 100)]
    for name, layout in layouts.items() if data_dir else ():
        rows = (line.split("\t") for line in (data_dir / f"gpt-sovits/{name}.tensors.tsv").read_text().splitlines())
        assert layout.shapes == {row[0]: tuple(map(int, row[2].split(","))) for row in rows}


def test_the_catalog_has_the_front_ends_files():
    for version, files in FILES.items():
        wanted = [r for r in RESOURCES if (version, r.role) != ("v1", "g2pw")]
        assert all(files[r.role] == HubFile(r.repo, r.revision, r.path) for r in wanted)


def test_a_pickled_config_is_data(monkeypatch):
    kind = type("HParams", (), {"__module__": "utils"})
    monkeypatch.setitem(sys.modules, "utils", SimpleNamespace(HParams=kind))
    outer, inner = kind(), kind()
    outer.model, inner.rates = inner, [10, 8]
    allowed = TensorBuilder("test").allowed()
    for protocol in (2, 4):
        assert load_pickle(io.BytesIO(pickle.dumps(outer, protocol)), allowed, None) == {"model": {"rates": [10, 8]}}
    with pytest.raises(Refused):
        load_pickle(io.BytesIO(pickle.dumps(SimpleNamespace(), 2)), allowed, None)


@pytest.mark.parametrize(
    ("tensors", "stated", "tag", "version"),
    [
        ("v1", None, None, "v1"),
        ("v1", None, b"00", "v1"),
        ("v2", None, None, "v2"),
        ("v2", None, b"01", "v2"),
        ("v2Pro", None, None, "v2Pro"),
        ("v2Pro", None, b"06", "v2ProPlus"),
        ("v2Pro", "v2ProPlus", None, "v2ProPlus"),
        ("v2Pro", None, b"07", "v2Pro"),
        ("v4", None, None, "v3"),
        ("v4", None, b"02", "v3"),
        ("v4", None, b"04", "v4"),
        ("v5dev", None, b"08", "v5turbo"),
        ("v5dev", "v5dev", None, "v5dev"),
    ],
)
def test_the_version_comes_from_the_tag_or_the_content(tensors, stated, tag, version, tmp_path):
    path = twin.save(tmp_path / "a.pth", twin.sovits(tensors, False), {"model": {"version": stated}}, tag)
    assert Saved.read(path).version() == version


def test_a_v5_model_must_say_which_it_is(tmp_path):
    path = twin.save(tmp_path / "a.pth", twin.sovits("v5dev", False), {})
    speech("convert", "gpt-sovits", path, "-o", tmp_path / "out").assert_refused(path, "Dev or Turbo")
    assert not (tmp_path / "out").exists()


def test_base_models_that_share_a_folder_keep_their_own_gpt(twins, webui):
    models = webui / "GPT_SoVITS/pretrained_models"
    place(twins("v3") / twin.GPT, models / "s1v3.ckpt")
    assert "gpt" not in locate(place(twins("v1") / twin.SOVITS, models / "s2G488k.pth"))


def test_a_v1_gpt_alone_gets_the_released_v1_sovits(twins, webui, monkeypatch):
    released = {FILES["v1"]["sovits"]: twins("v1") / twin.SOVITS}
    monkeypatch.setattr(HubFile, "fetch", lambda file: released[file])
    tts = mlx_engines.load(f"{place(twins('v1') / twin.GPT, webui / 'GPT_weights/a.ckpt')}+base", quantize="fp32")
    assert (tts.name, tts._bundle.manifest.languages) == ("gpt-sovits-v1", ("en", "zh", "ja"))
    assert tts._model.network.g2pw is None


def test_v3_refuses_another_vocoder(twins, tmp_path):
    voice = shutil.copytree(twins("v3"), tmp_path / "voice")
    folder = shutil.copytree(twins("v3").parent / "pretrained_models", tmp_path / "pretrained_models") / twin.BIGVGAN
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"upsample_rates": [16, 32]}))
    speech("convert", "gpt-sovits", voice, "-o", tmp_path / "out").assert_refused("256 samples")
    save_torch(twin.mel_vocoder("v4", False), folder / "bigvgan_generator.pt")
    speech("convert", "gpt-sovits", voice, "-o", tmp_path / "out").assert_refused("not BigVGAN's generator")


def test_the_other_half_is_found_in_the_webuis_folders(twins, webui):
    sovits, gpt = (twins("v2") / name for name in (twin.SOVITS, twin.GPT))
    pth = [place(sovits, webui / f"SoVITS_weights_v2/{n}.pth") for n in ("阿明_e4_s96", "阿明_e12_s288", "Bo_e20_s9")]
    ckpt = [place(gpt, webui / f"GPT_weights_v2/{n}.ckpt") for n in ("阿明-e5", "阿明-e15", "Bo-e50")]

    def halves(name):
        files = locate(type(webui)(name))
        assert files["hubert"].is_relative_to(webui)
        return files["sovits"], files.get("gpt")

    assert halves(pth[0]) == (pth[0], ckpt[1])
    assert halves(ckpt[0]) == (pth[1], ckpt[0])
    assert halves(f"{pth[0]}+{ckpt[2]}") == halves(f"{ckpt[2]}+{pth[0]}") == (pth[0], ckpt[2])
    assert halves(f"{pth[2]}+base") == (pth[2], None)
    released = place(gpt, webui / "GPT_SoVITS/pretrained_models" / FILES["v2"]["gpt"].path)
    assert halves(f"{pth[2]}+base") == (pth[2], released)
    base = place(sovits, webui / "only-the-gpt-trained/s2G2333k.pth")
    assert halves(base) == (base, released)
    own = place(gpt, base.with_name("mine.ckpt"))
    assert halves(base.parent) == halves(own) == (base, own)
    with pytest.raises(CheckpointError, match="several voices"):
        locate(pth[0].parent)
    with pytest.raises(CheckpointError, match=r"cannot tell which \.ckpt.*SOVITS\.pth\+GPT\.ckpt"):
        locate(place(sovits, webui / "SoVITS_weights_v2/Cy_e4_s96.pth"))
    for name in (ckpt[0], f"{pth[0]}+{ckpt[2]}"):
        assert mlx_engines.load(name, quantize="fp32").name == "gpt-sovits-v2"


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda path: twin.save(path, twin.gpt(False, symbols=512), {}), ["does not match", "v1 GPT", "is v2"]),
        (lambda path: twin.save(path, twin.gpt(False, tokens=513), {}), ["does not match", "512", "1024"]),
        (lambda path: twin.save(path, twin.sovits("v2", False), {}), ["both SoVITS"]),
        (lambda path: twin.save(path, twin.gpt(False), {}), ["attention heads"]),
        (lambda path: twin.save(path, {**twin.gpt(False), "extra": np.ones(1)}, twin.gpt_config(False)), ["extra"]),
        (lambda path: save_torch(twin.gpt(False), path), ["not a GPT-SoVITS voice"]),
        (lambda path: None, ["other.ckpt", "No such file"]),
    ],
)
def test_a_mismatched_pair_is_refused(write, words, twins, tmp_path):
    write(tmp_path / "other.ckpt")
    pair = f"{twins('v2') / twin.SOVITS}+{tmp_path / 'other.ckpt'}"
    speech("convert", "gpt-sovits", pair, "-o", tmp_path / "out", "--quantize", "fp32").assert_refused(*words)


def test_a_lora_needs_its_own_base(twins, tmp_path):
    voice = shutil.copytree(twins("v4-lora"), tmp_path / "voice")
    base = voice / "pretrained_models/gsv-v4-pretrained/s2Gv4.pth"
    speech("convert", "gpt-sovits", voice, "-o", tmp_path / "out").assert_refused("LoRA", "is missing", base)
    base.parent.mkdir(parents=True)
    shutil.copy(twins("v5dev") / twin.SOVITS, base)
    speech("convert", "gpt-sovits", voice, "-o", tmp_path / "out").assert_refused(base, "not the v4 base")


def test_missing_base_models_are_named(twins, webui):
    voice, models = shutil.copytree(twins("v2"), webui / "voice"), webui / "GPT_SoVITS/pretrained_models"
    (models / "G2PWModel.zip").unlink()
    with pytest.warns(SpeechWarning, match="G2PWModel.zip.*less well"):
        assert len(speak(mlx_engines.load(voice, quantize="fp32"))) == 11 * 1280
    (models / "chinese-hubert-base/pytorch_model.bin").unlink()
    with pytest.raises(DownloadError, match=r"put it at .*chinese-hubert-base/pytorch_model\.bin$"):
        mlx_engines.load(voice, quantize="fp32")


def test_a_catalog_model_converts_from_its_files(twins, monkeypatch):
    files = locate(twins("v5turbo"))
    by_file = {released: files[role] for role, released in FILES["v5turbo"].items()}
    monkeypatch.setattr(HubFile, "fetch", lambda file: by_file[file])
    tts = mlx_engines.load("gpt-sovits", model="gpt-sovits-v5turbo", quantize="fp32")
    assert (tts.name, tts.sample_rate, tts._bundle.manifest.license) == ("gpt-sovits-v5turbo", 48_000, "MIT")
    mlx_engines.remove_model("gpt-sovits-v5turbo")


def test_voices_share_their_encoders_and_stay_whole(twins, tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path / "home"))
    alone = mlx_engines.convert("gpt-sovits", twins("v2Pro"), output=tmp_path / "alone", quantize="fp16")
    first = mlx_engines.fetch_model(twins("v2ProPlus"), quantize="fp16")
    with mock.patch.object(recipe, "_encoder") as encoder, mock.patch.object(helpers, "convert_g2pw") as g2pw:
        second = mlx_engines.fetch_model(twins("v2Pro"), quantize="fp16")
        again = mlx_engines.convert("gpt-sovits", twins("v2Pro"), output=tmp_path / "again", quantize="fp16")
    assert not encoder.called and not g2pw.called
    assert contents(second) == contents(again.path) == contents(alone.path)
    assert (again.components, again.discarded) == (alone.components, alone.discarded)
    for name in ("hubert.safetensors", "bert.safetensors", "g2pw.safetensors"):
        assert (second / name).samefile(first / name)
        assert not (again.path / name).samefile(first / name)
    shutil.rmtree(first)
    assert len(speak(mlx_engines.load(second))) == 11 * 1280

    (second / "hubert.safetensors").write_bytes(bytes((second / "hubert.safetensors").stat().st_size))
    third = Bundle.open(mlx_engines.fetch_model(twins("v2"), quantize="fp16"))
    assert third.file("hubert.safetensors").read_bytes() == (alone.path / "hubert.safetensors").read_bytes()
    other = mlx_engines.fetch_model(twins("v2"), quantize="fp32")
    assert Bundle.open(other).manifest.tensors["hubert.projection.weight"].precision == "fp32"
