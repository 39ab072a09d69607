"""Chatterbox against the committed outputs of chatterbox-tts."""

import json

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines.g2p.models import chatterbox as text
from mlx_engines.models.chatterbox import cloning, perth, t3, voice_encoder
from mlx_engines.models.chatterbox import generate as engine
from mlx_engines.models.chatterbox import tokens as decoding
from mlx_engines.networks.s3 import conformer, hift
from mlx_engines.networks.s3 import flow as s3_flow
from mlx_engines.networks.s3 import tokenizer as s3_tokenizer
from mlx_engines.networks.speaker import campplus
from mlx_engines.nn.activations import leaky_relu
from tests.models.chatterbox import cases, checks
from tests.models.chatterbox import twin as twins
from tests.support.compute import computing_with
from tests.support.parity import committed


@pytest.fixture
def as_on_a_gpu():
    with computing_with(cpu_tuned=False):
        yield


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_twins_match(variant, loaded):
    checks.check_all(loaded(variant), variant, committed(f"chatterbox-{variant}"))


def test_the_gpus_convolutions_match(twin, as_on_a_gpu):
    tts, expected = mlx_engines.load(twin(), quantize="fp32"), checks.stages(committed("chatterbox-english"), 0)
    checks.check_sample(tts, cases.SAMPLES["english"][0], expected)


def _attending_without_a_norm(self, x, source):
    return x + self.attention(self.norm(x), memory=self.attention.project_memory(source))


def _single_precision_phases(self, pitch, offsets):
    turns = mx.repeat(pitch, self.hop, axis=1) * mx.arange(1, 10) / self.rate
    return (mx.cumsum(turns, axis=1, inclusive=False)[:, :: self.hop] + offsets * (mx.arange(9) > 0)) % 1


@pytest.mark.parametrize(
    ("variant", "owner", "name", "fault", "check", "victim"),
    [
        ("english", text, "_QUOTES", {}, "texts", "Quoted"),
        ("english", voice_encoder, "_trim", lambda samples: samples, "cloning", "speaker"),
        ("english", mx, "var", lambda x, axis, ddof: x.var(axis), "cloning", "flow_speaker"),
        ("turbo", campplus, "_SEGMENT", 101, "cloning", "flow_speaker"),
        (
            "english",
            cloning,
            "sinc_resample",
            lambda x, a, b: cloning._resample(cloning.Audio(x, a), b),
            "cloning",
            "flow_speaker",
        ),
        ("turbo", cloning, "_FLOW_PROMPT_SECONDS", 11, "cloning", "flow_speaker"),
        ("turbo", cloning, "at_loudness", lambda samples, *_: samples, "cloning", "speaker"),
        ("english", s3_tokenizer, "gelu", lambda x: mx.maximum(x, 0), "cloning", "digits"),
        ("english", conformer, "leaky_relu", lambda x, _: leaky_relu(x, 0.1), "decoders", "conformer"),
        ("english", s3_flow, "_GUIDANCE", 0.69, "decoders", "flow"),
        ("english", hift, "elu", lambda x: mx.maximum(x, -1), "decoders", "pitch"),
        ("english", hift, "leaky_relu", lambda x, _: leaky_relu(x, 0.1), "decoders", "vocoder"),
        ("english", perth, "_RANGE", 180, "decoders", "watermark"),
        ("english", hift.Hift, "phases", _single_precision_phases, "source", "30 s"),
        ("english", t3.Perceiver, "_attend", _attending_without_a_norm, "sample", "voice"),
        ("english", t3, "START", 6560, "sample", "logits"),
        ("english", decoding, "keep_min_p", lambda logits, p: logits, "sample", "sampler"),
        ("english", engine, "_FADE_IN", np.ones(1, np.float32), "sample", "Hello"),
        ("multilingual-v3", engine, "_truncated", lambda chunks, _: chunks, "sample", "Hola"),
        ("multilingual-v3", text, "_separate_words", lambda text: text, "texts", "你好"),
    ],
)
def test_a_planted_fault_is_caught(variant, owner, name, fault, check, victim, loaded, monkeypatch):
    tts, expected, sample = loaded(variant), committed(f"chatterbox-{variant}"), cases.SAMPLES[variant][0]
    first = checks.stages(expected, 0)
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(AssertionError, match=victim):
        {
            "texts": lambda: checks.check_texts(tts, variant, expected),
            "cloning": lambda: checks.check_cloning(tts, sample, first),
            "decoders": lambda: checks.check_decoders(tts, first),
            "source": lambda: checks.check_long_source(tts, expected),
            "sample": lambda: checks.check_sample(tts, sample, first),
        }[check]()


def test_the_full_twin_has_the_released_layout(data_dir):
    files = {
        "t3": ("t3_cfg", 292, 532_405_248),
        "s3gen": ("s3gen", 2489, 264_041_793),
        "voice_encoder": ("ve", 16, 1_423_618),
    }
    for role, layout in twins.layouts("english", full=True).items():
        name, count, values = files[role]
        assert (len(layout), sum(int(np.prod(shape)) for shape in layout.shapes.values())) == (count, values)
        if data_dir:
            listed = json.loads((data_dir / "chatterbox" / f"{name}.json").read_text())
            assert layout.shapes == {tensor["name"]: tuple(tensor["shape"]) for tensor in listed}
