"""Small twins against what the reference produced for them."""

from collections import OrderedDict
from dataclasses import replace
from functools import cache

import mlx.core as mx
import pytest

from mlx_engines.generation import sampling
from mlx_engines.models.gpt_sovits import content, decoders, engine, gpt, voice
from mlx_engines.networks import bert, dit, hubert
from mlx_engines.networks.speaker import eres2net
from mlx_engines.nn.activations import silu
from mlx_engines.nn.attention import new_cache
from mlx_engines.nn.weights import Form
from mlx_engines.synthesis.voices.conditioning import Conditioner
from tests.models.gpt_sovits.comparison import COMMITTED, Ours
from tests.support.forms import load_as
from tests.support.graphs import refused_by_metal, trace
from tests.support.parity import assert_module_matches, committed

_SHARED = ("hubert", "bert", "spectrum", "sampler")  # the same in every version
_LORA_CHANGES = ("voice", "features", "dit")


@cache
def expected(variant):
    outputs = committed("gpt_sovits").items()
    return {name.partition("/")[2]: value for name, value in outputs if name.startswith(f"{variant}/")}


@pytest.mark.parametrize("variant", COMMITTED)
def test_every_stage_and_the_audio_match(variant, models):
    ours = Ours(models(variant), expected(variant))
    assert {"prompt", "logits", "tokens", "content", "vocoder", "audio"} < ours.expected.keys()
    for name in _LORA_CHANGES if variant.endswith("-lora") else ours.expected:
        if variant == "v2Pro" or name not in _SHARED:
            ours.check(name, thin=True)


def flow_setting(name, value):
    return lambda model, patch: patch.setitem(model.decoder.config, name, value)


def attribute(owner, name, value):
    return lambda _, patch: patch.setattr(owner, name, value)


def wrapped(owner, name, wrapper):
    real = getattr(owner, name)
    return attribute(owner, name, lambda *arguments: wrapper(real, *arguments))


@pytest.mark.parametrize(
    ("variant", "victim", "plant"),
    [
        ("v2Pro", "hubert", attribute(hubert, "gelu", silu)),
        ("v2Pro", "prompt", attribute(engine, "_SILENCE_AFTER_CLIP", 4800)),
        ("v2Pro", "bert", wrapped(bert.Bert, "__call__", lambda real, self, ids: real(self, ids, mx.ones_like(ids)))),
        ("v2Pro", "logits", wrapped(gpt.Gpt, "_logits", lambda real, *given: real(*given[:3], "causal"))),
        ("v2Pro", "tokens", attribute(gpt, "_FEWEST_TOKENS", 10)),
        ("v2Pro", "tokens", attribute(gpt, "penalize", lambda logits, *_: logits)),
        ("v2Pro", "sampler", attribute(gpt, "keep_within_p", sampling.keep_top_p)),
        ("v2Pro", "voice", attribute(voice, "_HEADS", 1)),
        ("v2Pro", "speaker", attribute(eres2net, "_capped_relu", lambda x: mx.maximum(x, 0))),
        ("v2Pro", "content", attribute(content, "_CROSS_HEADS", 2)),
        ("v2Pro", "audio", attribute(decoders, "_NOISE_SCALE", 0.501)),
        ("v2Pro", "audio_varied", wrapped(engine.GptSovits, "condition", lambda real, self, c: real(self, c[:1]))),
        ("v4", "log_mel", attribute(voice, "_MEL_FRAME", 1024)),
        ("v4", "dit", attribute(dit._Block, "_rotated", lambda _, x: x)),
        ("v4", "dit", lambda model, patch: patch.setattr(model.decoder, "step_size", None)),
        ("v4", "windows_120", flow_setting("carried", 32)),
        ("v4", "windows_560", flow_setting("prompt", 499)),
        ("v5dev", "windows_120", flow_setting("fresh", 1000)),
        ("v5dev", "windows_560", flow_setting("guidance", 1.25)),
        ("v5turbo", "audio", flow_setting("noise", 1)),
    ],
)
def test_a_planted_fault_is_caught(variant, victim, plant, models, monkeypatch):
    ours = Ours(models(variant), expected(variant))
    # What is kept between utterances must neither hide the fault nor outlive it.
    monkeypatch.setattr(ours.tts, "_conditioner", Conditioner(ours.tts._model))
    monkeypatch.setattr(ours.model, "_prompts", OrderedDict())
    plant(ours.model, monkeypatch)
    with pytest.raises(AssertionError, match=victim):
        ours.check(victim, thin=True)


@pytest.mark.parametrize("variant", ["v2Pro", "v5turbo"])
def test_the_convolutions_of_a_gpu_give_the_same_audio(variant, twins):
    Ours(load_as(Form(packed=False, native_convs=True), twins(variant), "fp32"), expected(variant)).check(
        "audio", thin=True
    )


@pytest.mark.parametrize("quantize", ["int4", "int8"])
def test_packed_weights_give_what_expanded_ones_do(quantize, twins):
    form = Form(packed=True, native_convs=False)
    packed, expanded = (
        Ours(load_as(f, twins("v4"), quantize), expected("v4")) for f in (form, replace(form, packed=False))
    )
    for name in ("bert", "logits", "content", "dit"):
        assert_module_matches(getattr(packed, name)(), getattr(expanded, name)(), name)


@pytest.mark.parametrize("variant", ["v2Pro", "v5dev"])
def test_nothing_in_the_graph_is_refused_by_metal(variant, twins):
    ours = Ours(load_as(Form(packed=True, native_convs=True), twins(variant), "int4"), expected(variant))
    model, names = ours.model, ["prompt", "bert", "voice", "vocoder", "sampler"]
    names += ["flow"] if variant == "v2Pro" else ["features", "dit", "log_mel"]

    def everything(token):
        caches = [new_cache() for _ in model.gpt.blocks]
        logits = [model.gpt.begin(*ours._gpt_inputs(), caches), model.gpt.step(token, 5, caches)]
        return [*logits, ours.content(1.5), *(getattr(ours, name)() for name in names)]

    primitives = trace(everything, mx.array(3))
    assert len(primitives) > 500
    assert refused_by_metal(primitives) == []
