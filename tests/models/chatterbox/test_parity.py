"""Chatterbox against the committed outputs of chatterbox-tts."""

import json

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines.g2p.models import chatterbox as text
from mlx_engines.models.chatterbox import alignment, cloning, decoding, engine, perth, t3, voice_encoder
from mlx_engines.networks.s3 import conformer, hift
from mlx_engines.networks.s3 import flow as s3_flow
from mlx_engines.networks.s3 import tokenizer as s3_tokenizer
from mlx_engines.networks.speaker import campplus
from mlx_engines.nn.activations import leaky_relu
from mlx_engines.nn.streaming import Carry
from tests.models.chatterbox import cases, checks
from tests.models.chatterbox import twin as twins
from tests.support.forms import form_with
from tests.support.graphs import refused_by_metal, trace
from tests.support.parity import committed


@pytest.fixture
def as_on_a_gpu():
    with form_with(native_convs=True):
        yield


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_twins_match(variant, loaded):
    checks.check_all(loaded(variant), variant, committed(f"chatterbox-{variant}"))


def test_the_gpus_convolutions_match(twin, as_on_a_gpu):
    tts, expected = mlx_engines.load(twin(), quantize="fp32"), checks.stages(committed("chatterbox-english"), 0)
    checks.check_sample(tts, cases.SAMPLES["english"][0], expected)


def _single_precision_phases(self, pitch, offsets):
    turns = mx.repeat(pitch, self.hop, axis=1) * mx.arange(1, 10) / self.rate
    return (mx.cumsum(turns, axis=1, inclusive=False)[:, :: self.hop] + offsets * (mx.arange(9) > 0)) % 1


@pytest.mark.parametrize(
    ("variant", "owner", "name", "fault", "check", "victim"),
    [
        ("english", text, "_QUOTES", {}, "texts", "Quoted"),
        ("english", voice_encoder, "_trim", lambda samples: samples, "cloning", "speaker"),
        ("english", mx, "std", lambda x, axis, ddof: mx.sqrt(x.var(axis)), "cloning", "flow_speaker"),
        ("turbo", campplus, "_SEGMENT", 101, "cloning", "flow_speaker"),
        (
            "english",
            cloning,
            "sinc_resample",
            lambda x, a, b: cloning._resample(cloning.Audio(x, a), b),
            "cloning",
            "flow_speaker",
        ),
        ("turbo", cloning, "at_loudness", lambda samples, *_: samples, "cloning", "speaker"),
        ("english", s3_tokenizer, "gelu", lambda x: mx.maximum(x, 0), "cloning", "digits"),
        ("english", conformer, "leaky_relu", lambda x, _: leaky_relu(x, 0.1), "decoders", "conformer"),
        ("english", s3_flow, "_GUIDANCE", 0.69, "decoders", "flow"),
        ("english", hift, "elu", lambda x: mx.maximum(x, -1), "decoders", "pitch"),
        ("english", hift, "leaky_relu", lambda x, _: leaky_relu(x, 0.1), "decoders", "vocoder"),
        ("english", perth, "_RANGE", 180, "decoders", "watermark"),
        ("english", hift.Hift, "phases", _single_precision_phases, "source", "30 s"),
        ("english", t3, "_PERCEIVER_HEADS", 2, "sample", "voice"),
        ("english", t3, "START", 6560, "sample", "logits"),
        ("english", decoding, "keep_min_p", lambda logits, p: logits, "sample", "sampler"),
        ("english", engine, "_FADE_IN", np.ones(1, np.float32), "sample", "Hello"),
        ("multilingual", decoding, "HEADS", ((12, 15), (13, 11), (9, 3)), "sample", "alignment"),
        ("multilingual", alignment, "_LINGERING", 6, "guard", "lingers"),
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
            "guard": lambda: checks.check_guard(expected),
        }[check]()


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_nothing_in_the_graph_is_refused_by_metal(variant, twin, as_on_a_gpu):
    network = mlx_engines.load(twin(variant), packed=True)._model.network
    cloner, voice, key = network.cloner, network.built_in, mx.random.key(0)

    def decode(speaker):
        heard = network.t3.voice(speaker, voice["prompt"], 0.5)
        options = network.config["defaults"] | {"top_k": 5, "top_p": 0.5, "min_p": 0.1}
        state = decoding.Decoding(network.t3, heard, range(9), options, variant, key)
        return state.step(), state.step()

    def speak(tokens):
        (mel,) = network.flow.solve(network.flow.conditions(tokens, voice["flow_mel"], voice["flow_speaker"]), 1, key)
        source = network.vocoder.source(network.vocoder.pitch(mel), mx.zeros((1, 60, 9)), mx.ones((1, 60 * 480, 9)))
        audio = network.vocoder.decode(mel, network.vocoder.spectrum(source), slice(0, 60), Carry())
        return network.perth(perth.stft(audio, 2048, 320), Carry())

    def clone(wave):
        mel = cloning.log_mel(wave)
        tokens = cloner.tokenizer(cloning.whisper_log_mel(wave, 128))
        return tokens, cloner.speaker_encoder(mel), cloner.voice_encoder.layers[0](mel[..., :40])

    primitives = trace(decode, voice["speaker"]) + trace(speak, mx.ones((1, 30), mx.int32))
    primitives += trace(clone, mx.ones((1, 4800)))
    assert "QuantizedMatmul" in {primitive["name"] for primitive in primitives}
    assert refused_by_metal(primitives) == []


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
