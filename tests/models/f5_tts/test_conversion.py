"""Checkpoints as people have them: fine-tunes, their vocabularies, and what tells the versions apart."""

import json
import shutil
import warnings
from unittest import mock

import numpy as np
import pytest
from safetensors.numpy import save_file

import mlx_engines
from mlx_engines import CheckpointError, DownloadError, SpeechWarning
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.catalog.f5_tts import ENTRIES
from mlx_engines.bundles.download import HubFile
from tests.models.f5_tts import twin
from tests.support.commands import speech
from tests.support.torch_writer import save_torch

TOKENS = [*" приветм,.", "\u2028", "a"]
TENSORS = dict(twin.model("v1-base", False, len(TOKENS)))
V1 = {"exp_name": "F5TTS_v1_Base"}


@pytest.fixture(autouse=True)
def offline():
    with mock.patch.object(HubFile, "fetch", side_effect=DownloadError("cannot download it: no network; try later")):
        yield


@pytest.fixture
def project(tmp_path):
    """A fine-tune with a vocabulary of its own."""
    (folder := tmp_path / "ckpts" / "mine").mkdir(parents=True)
    save_file(twin.averaged(TENSORS), folder / "voice.safetensors")
    (folder / "vocab.txt").write_text("".join(f"{token}\n" for token in TOKENS), "utf-8")
    (folder / "setting.json").write_text(json.dumps(V1))
    twin.write_vocoder(tmp_path / "checkpoints" / twin.VOCODER)
    return folder


def converted(source, quantize="fp32"):
    return Bundle.open(mlx_engines.fetch_model(source, quantize=quantize))


def refused(source, *words):
    speech("convert", "f5-tts", source, "-o", source.parent / "out").assert_refused(*words)
    assert not (source.parent / "out").exists()


@pytest.mark.parametrize("quantize", ["int4", "int8", "fp16"])
def test_each_precision_keeps_the_vocoder_and_the_modulation_wider_than_four_bits(twins, quantize):
    tensors = converted(twins(), quantize).manifest.tensors
    assert tensors["dit.blocks.0.qkv.weight"].precision == quantize
    narrow = {name.split(".")[-2] for name, entry in tensors.items() if entry.precision == "int4"}
    assert narrow == ({"qkv", "out", "up", "down"} if quantize == "int4" else set())
    assert all(name.startswith("dit.blocks.") for name, entry in tensors.items() if entry.precision == "int4")


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("model_last.pt", {"model_state_dict": {"x": np.ones(1)}, "ema_model_state_dict": twin.averaged(TENSORS)}),
        ("pruned.pt", {"ema_model_state_dict": TENSORS}),
        ("plain.PT", {"model_state_dict": TENSORS}),
        ("bare.safetensors", TENSORS),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_way_that_upstream_saves_gives_the_same_bundle(project, name, saved):
    expected = converted(project).manifest.files
    (project / "voice.safetensors").rename(project / "pretrained_model_1250000.safetensors")
    (save_file if name.endswith("safetensors") else save_torch)(saved, project / name)
    assert converted(project).manifest.files == converted(project / name).manifest.files == expected
    assert converted(project).manifest.source == name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("vocab.txt", "\ufeff" + "\r\n".join(TOKENS) + "\r\n"),
        ("Vocab.TXT", "\n".join(TOKENS)),
        ("vocab_russian.txt", "\n".join(TOKENS) + "\n\n\n"),
        ("../../data/mine_char/vocab.txt", "\n".join(["", *TOKENS[1:], ""])),  # an editor stripped the space
    ],
    ids=["BOM and CRLF", "no last newline", "blank lines", "the trainer's folder"],
)
def test_a_vocabulary_as_it_is_really_saved(project, name, content):
    (project / "vocab.txt").unlink()
    (project / name).parent.mkdir(parents=True, exist_ok=True)
    (project / name).write_bytes(content.encode())
    assert mlx_engines.phonemize("привет, a.", model=project)[0].ids == (1, 2, 3, 4, 5, 6, 8, 0, 11, 9)


def test_a_vocabulary_that_does_not_fit_is_refused(project):
    vocabulary = project / "vocab.txt"
    vocabulary.write_text("\n".join([*TOKENS, "b"]), "utf-8")
    refused(project, "12 tokens", "13 lines")
    vocabulary.write_text("\n".join(TOKENS), "utf-16")
    refused(project, vocabulary, "not UTF-8")
    vocabulary.unlink()
    refused(project, "12 tokens of its own", "vocab.txt")


@pytest.mark.parametrize(
    ("name", "content", "variant"),
    [
        ("setting.json", '{"exp_name": "F5TTS_Base"}', "f5-tts-base"),
        ("config.json", '\ufeff{"text_mask_padding": false,\r\n"pe_attn_head": 1}', "f5-tts-base"),
        ("config.json", '{"dim": 128, "depth": 2}', "f5-tts-v1-base"),
        ("run.yaml", "model:\r\n  arch:\r\n    text_mask_padding: False\r\n    pe_attn_head: 1\r\n", "f5-tts-base"),
        ("pretrained_model_1200000.pt", "", "f5-tts-base"),
        ("pretrained_model_1250000.safetensors", "", "f5-tts-v1-base"),
    ],
)
def test_the_version_is_read_from_what_lies_beside_the_checkpoint(project, name, content, variant):
    (project / "setting.json").unlink()
    (project / name).write_bytes(content.encode())
    with warnings.catch_warnings(action="error", category=SpeechWarning):
        bundle = converted(project / "voice.safetensors")
    assert bundle.manifest.variant == variant
    assert bundle.read_json()["masks_text_padding"] == (variant == "f5-tts-v1-base")


def test_an_unknown_version_is_taken_for_v1_with_a_warning_whose_advice_works(project):
    (project / "setting.json").unlink()
    with pytest.warns(SpeechWarning, match="v1 is assumed") as caught:
        assert converted(project).manifest.variant == "f5-tts-v1-base"
    (project / "config.json").write_text(str(caught[0].message).partition("holds ")[2])
    assert converted(project).manifest.variant == "f5-tts-base"


def test_a_community_model_speaks_the_languages_that_its_config_lists(project, clips):
    (project / "config.json").write_text('{"languages": ["ru"]}')
    tts = mlx_engines.load(project, language="ru")
    assert tts.languages == ("ru",)
    audio = tts.synthesize("привет, мир.", voice_sample=clips["loud"], voice_text="привет, привет, мир", steps=1)
    assert audio.samples.std() > 5e-3


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"model": {"mel_spec": {"mel_spec_type": "bigvgan"}}}, "BigVGAN"),
        ({"pe_attn_head": 2}, "pe_attn_head"),
        ({"text_embedding_average_upsampling": True}, "average_upsampling"),
        ({"languages": ["Russian"]}, "list of tags"),
    ],
)
def test_a_config_that_cannot_be_honoured_is_refused(project, config, words):
    (project / "config.json").write_text(json.dumps(config))
    refused(project, words)


def test_conversion_is_strict(project):
    path, name = project / "voice.safetensors", "transformer.transformer_blocks.1.attn.to_k.bias"
    save_file(TENSORS | {"transformer.long_skip_connection.weight": np.ones((128, 256), np.float32)}, path)
    refused(path, "does not know", "long_skip_connection")
    save_file({own: tensor for own, tensor in TENSORS.items() if own != name}, path)
    refused(path, name, "missing")
    save_file({"other": np.ones(2)}, path)
    refused(path, "no F5-TTS or E2-TTS model")
    path.write_bytes(path.read_bytes()[:-4])
    refused(path, "not a whole safetensors file")


def test_several_checkpoints_or_a_wrong_or_missing_vocoder_are_named(project, tmp_path):
    other = shutil.copy(project / "voice.safetensors", project / "other.safetensors")
    refused(project, "several checkpoints", "other.safetensors, voice.safetensors")
    config = tmp_path / "checkpoints" / twin.VOCODER / "config.yaml"
    config.write_text(config.read_text().replace("center", "same"))
    refused(other, "padding = 'same'")
    shutil.rmtree(config.parent)
    refused(other, "no network", project / twin.VOCODER / "pytorch_model.bin")
    with pytest.raises(CheckpointError, match=r"no \.safetensors or \.pt"):
        mlx_engines.convert("f5-tts", config.parents[1], output=tmp_path / "out")


@pytest.mark.parametrize(("variant", "entry"), list(zip(twin.VARIANTS, ENTRIES, strict=True)), ids=list(twin.VARIANTS))
def test_a_catalog_model_needs_its_licence_accepted(twins, variant, entry, tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path))
    speech("convert", "f5-tts", entry.name, "-o", tmp_path / "out").assert_refused("CC BY-NC", "--accept-license")
    folder = twins(variant)

    def fetch(file):
        return folder / file.path if file is entry.main_file else next(folder.rglob(file.path.rpartition("/")[2]))

    with mock.patch.object(HubFile, "fetch", fetch), warnings.catch_warnings(action="error", category=SpeechWarning):
        mlx_engines.convert("f5-tts", entry.name, output=tmp_path / "out", accept_license=True)
    assert Bundle.open(tmp_path / "out").manifest.variant == entry.name
