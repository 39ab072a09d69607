"""What the recipe accepts and refuses."""

import io
import shutil
import tarfile
import zipfile
from functools import partial, reduce
from operator import getitem

import numpy as np
import pytest

import mlx_engines
from mlx_engines import CheckpointError
from mlx_engines.bundles import catalog
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.download import HubFile
from mlx_engines.converters.formats.nemo_archive import NemoArchive
from tests.models.magpie import twin as twins
from tests.support.commands import speech
from tests.support.torch_writer import call, text

ABSENT = object()


def ones(*shape):
    return partial(np.ones, shape, np.float32)


@pytest.fixture
def changed(archive, tmp_path):
    """Writes a twin with some config keys (by dotted path) and tensors replaced, and converts it."""

    def convert(config=(), tensors=(), *, variant="v2602", codec=False):
        parts = twins.codec_parts() if codec else twins.model_parts(variant)
        targets = [(reduce(getitem, path.split(".")[:-1], parts[0]), path.split(".")[-1]) for path in config]
        targets += [(parts[1], name) for name in tensors]
        for (owner, key), value in zip(targets, [*dict(config).values(), *dict(tensors).values()], strict=True):
            owner.pop(key) if value is ABSENT else owner.update({key: value})
        ours, other = (twins.CODEC, twins.MODEL) if codec else (twins.MODEL, twins.CODEC)
        twins.write_archive(tmp_path / ours, *parts)
        (tmp_path / other).symlink_to(archive(variant).with_name(other))
        return mlx_engines.convert("magpie", tmp_path, output=tmp_path / "bundle", quantize="fp32")

    return convert


def assert_refused(model, *words):
    speech("convert", "magpie", model, "-o", model.with_name("bundle")).assert_refused(*words)
    assert not model.with_name("bundle").exists()


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_a_bundle_agrees_with_the_catalog_and_is_the_same_every_time(variant, archive, tmp_path):
    first = Bundle.open(mlx_engines.fetch_model(archive(variant), quantize="int4")).manifest
    mlx_engines.convert("magpie", archive(variant).parent, output=tmp_path, quantize="int4")
    assert Bundle.open(tmp_path).manifest == first
    assert sorted(first.languages) == sorted(catalog.find(first.variant).languages)
    assert (first.variant, first.languages[0]) == (f"magpie-{variant}", "en")
    assert {first.tensors[name].precision for name in first.tensors if name.startswith("codec.")} == {"int8", "fp32"}


def test_what_nemo_does_not_load_is_discarded_by_name(changed):
    extra = ["context_encoder.norm_out.weight", "_speaker_verification_model.a.b", "alignment_encoder.key_proj.0.bias"]
    discarded = changed(tensors=dict.fromkeys(extra, ones(4))).discarded
    training = ["audio_encoder.post_conv.conv.bias", "discriminator.discriminators.0.conv_post.conv.bias"]
    assert [name for name in discarded if not name.endswith(".causal_mask")] == extra + training


def test_absent_settings_take_nemos_defaults(changed):
    config = Bundle.open(changed({"inference_parameters": ABSENT}).path).read_json()
    sampling = {"temperature": 0.7, "top_k": 80, "cfg_scale": 2.5, "max_frames": 500, "min_frames": 4}
    assert config["defaults"] == sampling | {"attention_prior": True, "local_transformer": True}
    assert (config["generation"]["prior_floor"], config["generation"]["prior_lookahead"]) == (0.1, 5)


@pytest.mark.parametrize(
    ("speaker_map", "voices"),
    [({"e": 4, "a": 0, "c": 2, "b": 1, "d": 3}, "a b c d e"), ("/gone/speakers.json", "Aria Jason John Leo Sofia")],
)
def test_speakers_are_named_by_the_archive_where_it_can(speaker_map, voices, changed):
    bundle = Bundle.open(changed({"speaker_map": speaker_map}, variant="v2607").path)
    assert bundle.manifest.voices == tuple(voices.split())


def test_the_codec_is_downloaded_when_it_is_not_beside_the_model(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(HubFile, "fetch", lambda file: archive().with_name(file.path))
    model = shutil.copy(archive(), tmp_path / "mine.nemo")
    assert "codec.safetensors" in Bundle.open(mlx_engines.fetch_model(model, quantize="fp32")).manifest.files


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("model_type", "multi_encoder_context_tts"),
        ("local_transformer_type", "maskgit"),
        ("vector_quantizer", {"num_groups": 4}),
        ("forced_audio_eos_id", 2047),
        ("speaker_map", {"Aria": 0}),
        ("encoder.is_causal", False),
        ("encoder.sa_n_heads", 5),
        ("encoder.n_layers", ABSENT),
        ("decoder.use_moe", True),
        ("decoder.kernel_size", 3),
        ("decoder.rotary", True),
        ("inference_parameters.temperature", "warm"),
        ("inference_parameters.eos_detection_method", "never"),
        ("inference_parameters.attention_sink_threshold", 0),
        ("inference_parameters.apply_prior_to_layers", [4]),
    ],
)
def test_a_config_that_cannot_be_honoured_is_refused_by_name(key, value, changed):
    with pytest.raises(CheckpointError, match=f"its config has (no )?{key}"):
        changed({key: value})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tensors": {"encoder.norm_out.weight": ABSENT}}, "encoder.norm_out.weight is missing"),
        ({"tensors": {"decoder.layers.4.norm_self.weight": ones(64)}}, "does not know: decoder.layers.4"),
        ({"tensors": {"final_proj.bias": ones(7)}}, r"final_proj.bias has the shape \[7\]"),
        ({"tensors": {"baked_context_embedding.weight": ABSENT}}, "no built-in speakers"),
        ({"tensors": {"baked_context_embedding_len": ones(5)}}, "baked_context_embedding_len"),
        ({"tensors": {"text_embedding.weight": ones(2380, 64)}}, "unknown release, with 2380 text ids"),
        ({"config": {"frame_stacking_factor": 4}}, "unknown release.*magpie-v2602 or magpie-v2607"),
        ({"config": {"text_tokenizers.italian_phoneme": ABSENT}}, "tokenizers make 1978 ids"),
        ({"config": {"codecmodel_path": "nvidia/another-codec"}}, "beside it as 'another-codec.nemo'"),
        ({"codec": True, "config": {"audio_decoder.activation": "snake"}}, "audio_decoder.activation = 'snake'"),
        ({"codec": True, "config": {"vector_quantizer.num_levels_per_group": [7, 8, 6, 6]}}, "contradicts"),
        ({"codec": True, "tensors": {"audio_decoder.post_conv.conv.bias": ABSENT}}, "post_conv.conv.bias is missing"),
        ({"codec": True, "tensors": {"audio_decoder.gain": ones(1)}}, "does not know: audio_decoder.gain"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_with_the_cause(change, cause, changed, tmp_path):
    with pytest.raises(CheckpointError, match=cause):
        changed(**change)
    assert not (tmp_path / "bundle").exists()


@pytest.fixture
def copy(archive, tmp_path):
    (tmp_path / twins.CODEC).symlink_to(archive().with_name(twins.CODEC))
    return shutil.copy(archive(), tmp_path / twins.MODEL)


def test_a_truncated_archive_is_refused(copy):
    copy.write_bytes(copy.read_bytes()[:5_000_000])
    assert_refused(copy, twins.MODEL, "damaged")


def test_an_archive_with_a_changed_byte_is_refused(copy):
    content = bytearray(copy.read_bytes())
    with NemoArchive(copy) as opened:
        content[content.index(opened.tensors()["text_embedding.weight"].read()[5].tobytes())] ^= 1
    copy.write_bytes(content)
    assert_refused(copy, twins.MODEL, "damaged")


def test_the_codec_alone_is_refused(copy):
    assert_refused(copy.with_name(twins.CODEC), "not a Magpie-TTS model")


def test_a_pickle_that_names_another_callable_is_refused(copy, tmp_path):
    marker, weights = tmp_path / "made", io.BytesIO()
    with zipfile.ZipFile(weights, "w") as checkpoint:
        checkpoint.writestr("archive/data.pkl", b"\x80\x02" + call("os", "mkdir", text(str(marker))) + b".")
    header = tarfile.TarInfo("model_weights.ckpt")
    header.size = weights.tell()
    with tarfile.open(copy, "a") as tar:
        tar.addfile(header, io.BytesIO(weights.getvalue()))
    assert_refused(copy, "os.mkdir")
    assert not marker.exists()
