"""Small twins against what the references produced for them: Mizuoto, and upstream itself."""

from collections import OrderedDict
from dataclasses import replace
from functools import partial

import mlx.core as mx
import pytest

import mlx_engines
from mlx_engines.dsp.interpolation import stretched_nearest
from mlx_engines.g2p.models.gpt_sovits.mandarin import MandarinReader
from mlx_engines.generation import sampling
from mlx_engines.models.gpt_sovits import decoders, gpt, tokens, voice
from mlx_engines.models.gpt_sovits import generate as engine
from mlx_engines.models.gpt_sovits.config import SpectrumConfig
from mlx_engines.networks import bert, dit
from mlx_engines.networks.speaker import eres2net
from mlx_engines.nn.activations import silu
from mlx_engines.synthesis.voices.conditioning import Conditioner
from tests.models.gpt_sovits.comparison import COMMITTED, Ours, expected
from tests.support.compute import load_untuned
from tests.support.parity import assert_module_matches

_SHARED = ("hubert", "bert", "spectrum", "sampler")  # the same in every version
_UPSTREAM = "gpt-sovits-upstream"  # docs/parity/gpt-sovits.md says how these were made
_LORA_CHANGES = ("voice", "features", "dit")


@pytest.mark.parametrize("variant", COMMITTED)
def test_every_stage_and_the_audio_match(variant, models):
    ours = Ours(models(variant), expected(variant))
    assert {"prompt", "logits", "tokens", "content", "vocoder", "audio"} < ours.expected.keys()
    for name in _LORA_CHANGES if variant.endswith("-lora") else ours.expected:
        if variant == "v2Pro" or name not in _SHARED:
            ours.check(name, thin=True)


@pytest.mark.parametrize("variant", ["v1", "v3", "v3-lora", "v2Pro", "v4"])
def test_stages_and_audio_match_upstream(variant, models):
    outputs = dict(expected(variant, _UPSTREAM))
    assert models(variant).sample_rate == outputs.pop("rate")
    assert any(name.startswith("audio") for name in outputs)
    for name in outputs:
        Ours(models(variant), outputs).check(name, thin=True)


def flow_setting(name, value):
    return lambda model, patch: patch.setattr(model.decoder, "config", replace(model.decoder.config, **{name: value}))


def attribute(owner, name, value):
    return lambda _, patch: patch.setattr(owner, name, value)


def wrapped(owner, name, wrapper):
    real = getattr(owner, name)
    return attribute(owner, name, lambda *arguments: wrapper(real, *arguments))


@pytest.mark.parametrize(
    ("variant", "victim", "plant"),
    [
        ("v2Pro", "hubert", lambda model, patch: patch.setattr(model.hubert.activation, "function", silu)),
        ("v2Pro", "prompt", attribute(engine, "_SILENCE_AFTER_CLIP", 4800)),
        ("v2Pro", "bert", wrapped(bert.Bert, "__call__", lambda real, self, ids: real(self, ids, mx.ones_like(ids)))),
        ("v2Pro", "logits", wrapped(gpt.Gpt, "__call__", lambda real, *given: real(*given[:3], "causal"))),
        ("v2Pro", "tokens", attribute(tokens, "_FEWEST_TOKENS", 10)),
        ("v2Pro", "tokens", attribute(tokens, "penalize", lambda logits, *_: logits)),
        ("v2Pro", "sampler", attribute(tokens, "keep_within_p", sampling.keep_top_p)),
        (
            "v2Pro",
            "voice",
            lambda model, patch: patch.setattr(
                model.voice.style.attention, "scale", model.voice.style.attention.scale * 2**0.5
            ),
        ),
        ("v2Pro", "speaker", attribute(eres2net, "_capped_relu", lambda x: mx.maximum(x, 0))),
        (
            "v2Pro",
            "content",
            lambda model, patch: [patch.setattr(model.content.cross_attention, n, 2) for n in ("heads", "kv_heads")],
        ),
        ("v2Pro", "audio", attribute(engine, "Options", partial(engine.Options, noise_scale=0.501))),
        (
            "v2Pro",
            "audio_varied",
            wrapped(engine.GptSovitsEngine, "condition", lambda real, self, c: real(self, c[:1])),
        ),
        ("v4", "log_mel", flow_setting("mel", SpectrumConfig(rate=32_000, frame=1024, hop=320))),
        ("v4", "dit", attribute(dit, "_rotated", lambda x, **_: x)),
        ("v4", "dit", lambda model, patch: patch.setitem(model.decoder, "step_size_embedding", lambda *_: 0)),
        ("v4", "windows_120", flow_setting("carried", 32)),
        ("v4", "windows_560", flow_setting("prompt", 499)),
        ("v5dev", "windows_120", flow_setting("fresh", 1000)),
        ("v5dev", "windows_560", flow_setting("guidance", 1.25)),
        ("v5turbo", "audio", flow_setting("noise", 1)),
    ],
)
def test_a_planted_fault_is_caught(variant, victim, plant, models, monkeypatch):
    assert_caught(Ours(models(variant), expected(variant)), victim, plant, monkeypatch)


def without_high_bins(real, encoder, spectrum):
    return real(encoder, spectrum * (mx.arange(spectrum.shape[2]) < 704))


@pytest.mark.parametrize(
    ("variant", "victim", "plant"),
    [
        ("v1", "voice", wrapped(voice.StyleEncoder, "__call__", without_high_bins)),
        ("v1", "logits", wrapped(gpt.Gpt, "__call__", lambda real, *given: real(*given[:3], "causal"))),
        ("v1", "audio_zh", wrapped(MandarinReader, "__call__", lambda real, _, text: real(MandarinReader(None), text))),
        ("v3", "log_mel", flow_setting("mel", SpectrumConfig(rate=24_000, frame=1280, hop=256))),
        (
            "v3",
            "features",
            attribute(decoders, "scaled_nearest", lambda x, by: stretched_nearest(x, int(x.shape[1] * by))),
        ),
        ("v3", "vocoder", lambda model, patch: patch.setattr(model.decoder.vocoder, "ends_in_tanh", True)),
        ("v3", "windows_120", flow_setting("window", 1000)),
        ("v3", "windows_560", flow_setting("carried", 466)),
        ("v3-lora", "dit", lambda model, patch: patch.setitem(model.decoder, "step_size_embedding", lambda *_: 0)),
        ("v3", "audio_en", flow_setting("prompt", 467)),
        ("v2Pro", "audio_ja", attribute(engine, "_SILENCE_AFTER_CLIP", 4800)),
        ("v4", "audio_ja", flow_setting("prompt", 468)),
    ],
)
def test_a_planted_fault_differs_from_upstream(variant, victim, plant, models, monkeypatch):
    assert_caught(Ours(models(variant), expected(variant, _UPSTREAM)), victim, plant, monkeypatch)


def assert_caught(ours, victim, plant, monkeypatch):
    # What is kept between utterances must neither hide the fault nor outlive it.
    monkeypatch.setattr(ours.tts, "_conditioner", Conditioner(ours.tts._model))
    monkeypatch.setattr(ours.engine, "_transcripts", OrderedDict())
    plant(ours.model, monkeypatch)
    with pytest.raises(AssertionError, match=victim):
        ours.check(victim, thin=True)


@pytest.mark.parametrize("variant", ["v2Pro", "v5turbo"])
def test_the_convolutions_of_a_gpu_give_the_same_audio(variant, twins):
    Ours(load_untuned(twins(variant), "fp32"), expected(variant)).check("audio", thin=True)


@pytest.mark.parametrize("quantize", ["int4", "int8"])
def test_packed_weights_give_what_expanded_ones_do(quantize, twins):
    packed, expanded = (
        Ours(mlx_engines.load(twins("v4"), quantize=quantize, packed=packed), expected("v4"))
        for packed in (True, False)
    )
    for name in ("bert", "logits", "content", "dit"):
        assert_module_matches(getattr(packed, name)(), getattr(expanded, name)(), name)
