"""Chatterbox against chatterbox-tts and resemble-perth themselves."""

import json
import os
import shutil
from dataclasses import asdict
from pathlib import Path
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save_file

import mlx_engines
from mlx_engines.bundles.catalog.chatterbox import FILES, WATERMARK
from mlx_engines.dsp.kaldi import kaldi_fbank
from mlx_engines.models.chatterbox.generate import ChatterboxEngine
from mlx_engines.nn.streaming import chunk_spans
from tests.models.chatterbox import cases, checks, twin_encoders
from tests.models.chatterbox import twin as twins
from tests.models.chatterbox import twin_s3gen as s3gen
from tests.models.chatterbox.environment import CHATTERBOX
from tests.models.chatterbox.twin_text import TAGS
from tests.support.layout import Layout
from tests.support.parity import assert_module_matches, check_committed, joined

pytestmark = pytest.mark.reference
RELEASED_BYTES = {
    "ve.safetensors": 5_695_784,
    "t3_cfg.safetensors": 2_129_653_744,
    "s3gen.safetensors": 1_056_484_620,
    "t3_turbo_v1.safetensors": 1_915_480_052,
    "t3_nano_v1.safetensors": 869_899_204,
    "s3gen_meanflow.safetensors": 1_064_875_036,
}


@pytest.fixture(params=twins.VARIANTS)
def variant(request):
    """Upstream's package serves English and Turbo. The others need its newer source, which is put ahead of it."""
    source = os.environ.get("CHATTERBOX_SOURCE")
    if not source and request.param not in ("english", "turbo"):
        pytest.skip("set CHATTERBOX_SOURCE to a checkout of resemble-ai/chatterbox at 5de7a54")
    with mock.patch.dict(os.environ, {"PYTHONPATH": str(Path(source, "src").resolve())} if source else {}):
        yield request.param


def upstream(folder, variant, scratch, count, *sizes):
    CHATTERBOX.run("tests.models.chatterbox.reference", folder, variant, scratch / "upstream.npz", count, *sizes)
    return dict(np.load(scratch / "upstream.npz"))


def small_sizes(variant):
    sizes = asdict(twins.SMALL[variant]) | asdict(s3gen.SMALL)
    return json.dumps(sizes | {"voice_encoder": twins.SMALL_VOICE_ENCODER, "watermark": twins.WATERMARK_WIDTH})


def use_gpt2_vocabulary(folder, tags):
    """Turbo's vocabulary is GPT-2's, and its tags follow."""
    for name in ("vocab.json", "merges.txt"):
        shutil.copyfile(hf_hub_download("openai-community/gpt2", name), folder / name)
    (folder / "added_tokens.json").write_text(json.dumps(tags))


@pytest.fixture
def scratch(tmp_path):
    yield tmp_path
    for path in list(tmp_path.rglob("*")):
        if path.suffix in (".safetensors", ".pt"):  # gigabytes
            path.unlink()


def test_the_committed_outputs_are_upstreams(variant, scratch, regenerate):
    fresh = upstream(twins.write(scratch, variant), variant, scratch, cases.COMMITTED, small_sizes(variant))
    check_committed(
        f"chatterbox-{variant}", checks.condensed(fresh, small=True, vocoder=variant == "english"), regenerate
    )


@pytest.mark.parametrize("variant", ["english", "multilingual-v3", "turbo"], indirect=True)
def test_released_tokenizers_match(variant, released, scratch):
    folder = twins.write(scratch, variant, data=released)
    if variant == "turbo":
        use_gpt2_vocabulary(folder, json.loads((released / "chatterbox/turbo.added_tokens.json").read_text()))
    tts = mlx_engines.load(folder, quantize="fp32")
    checks.check_texts(tts, variant, upstream(folder, variant, scratch, 0, small_sizes(variant)))


def test_campplus_with_the_statistics_of_speech(scratch):
    """They amplify the spectrum's rounding, as a twin's random ones do not. Upstream's own spread is the bound."""
    weights, clips = Layout("s3gen", np.float32), {name: cases.speech(16_000, name) for name in ("two", "spanish")}
    twin_encoders.campplus(weights, s3gen.Sizes().growth)
    np.savez(scratch / "weights.npz", **dict(weights))
    np.savez(scratch / "clips.npz", **clips)
    CHATTERBOX.run("tests.models.chatterbox.reference_campplus", scratch)
    path = twins.write(scratch) / FILES["english"]["s3gen"]
    save_file(load_file(path) | dict(np.load(scratch / "weights.npz")), path)
    encoder = mlx_engines.load(scratch, quantize="fp32")._model.network.cloner.speaker_encoder
    theirs = np.load(scratch / "embeddings.npz")
    for name, samples in clips.items():
        ours = encoder(mx.array(kaldi_fbank(samples))[None])
        single, double = theirs[f"{name} single"], theirs[f"{name} double"]
        checks.report(name, ours, single, double)
        assert double.std() > 0.1
        assert checks.error(ours, double) <= checks.error(single, double)


def test_full_size_matches(variant, scratch, checkpoints):
    folder = checkpoints.get("chatterbox")
    if not (folder and (folder / FILES[variant]["t3"]).is_file()):
        folder = twins.write(scratch, variant, full=True)
        if cases.FAMILIES[variant] == "turbo":
            use_gpt2_vocabulary(folder, {tag: i for i, tag in enumerate(TAGS, 50_257)})
    for name in RELEASED_BYTES.keys() & FILES[variant].values():
        assert (folder / name).stat().st_size == RELEASED_BYTES[name], name
    expected = upstream(folder, variant, scratch, len(cases.SAMPLES[variant]))
    mlx_engines.convert("chatterbox", folder / FILES[variant]["t3"], output=scratch / "bundle", quantize="fp32")
    checks.check_all(
        mlx_engines.load(scratch / "bundle"), variant, checks.condensed(expected, small=False, vocoder=True)
    )


def test_full_size_bundles_are_small(scratch):
    folder = twins.write(scratch, full=True)
    for quantize, most in (("int4", 900e6), ("int8", 1000e6)):
        report = mlx_engines.convert("chatterbox", folder, output=scratch / "bundle", quantize=quantize)
        print(f"{quantize}: {report.size:,} bytes")
        assert report.size <= most


def test_upstreams_detector_finds_the_trained_watermark(piper, scratch, monkeypatch):
    shutil.copy(WATERMARK.fetch(), twins.write(scratch))
    text = "The harbour master counted the boats at dawn. Two of them were missing."
    speech = piper.synthesize(text, seed=1, sample_rate=24_000, pause=0.5).samples
    frames = speech[: len(speech) // 480 * 480].reshape(-1, 480)

    def vocode(self, mel, key, sizes):
        """A twin's vocoder makes noise, and the detector was trained on speech."""
        return (frames[span].flatten() for span, _ in chunk_spans(len(frames), sizes))

    monkeypatch.setattr(ChatterboxEngine, "vocode", vocode)
    recordings = {}
    for quantize in ("int4", "fp32"):
        tts = mlx_engines.load(scratch, quantize=quantize)
        recordings[f"whole {quantize}"] = tts.synthesize("Hello.", seed=1).samples
        recordings[f"streamed {quantize}"] = joined(tts.stream("Hello.", seed=1, first_chunk=1, chunk=3))
    recordings["plain"] = tts.synthesize("Hello.", seed=1, watermark=False).samples
    np.savez(scratch / "ours.npz", **recordings)
    CHATTERBOX.run("tests.models.chatterbox.reference_watermark", scratch / "ours.npz", scratch / "theirs.npz")
    theirs = np.load(scratch / "theirs.npz")
    confidence = {name: float(theirs[f"{name} confidence"]) for name in recordings}
    print(f"{len(speech) / 24_000:.1f} s, confidence: {confidence}")
    assert confidence.pop("plain") < 0.5
    assert min(confidence.values()) > 0.9
    for name in ("whole fp32", "streamed fp32"):
        assert_module_matches(recordings[name], theirs["plain marked"], name)
