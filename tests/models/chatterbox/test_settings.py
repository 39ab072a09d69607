"""Chatterbox's defaults, limits and epsilons against those recorded from upstream."""

from types import SimpleNamespace
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.converters.batch_norm import take_batch_norm
from mlx_engines.dsp import harmonics, sinc
from mlx_engines.dsp.kaldi import kaldi_fbank
from mlx_engines.dsp.spectrum import whisper_log_mel
from mlx_engines.g2p.models import chatterbox as text
from mlx_engines.models.chatterbox import cloning, generate, perth, spec, t3, voice_encoder
from mlx_engines.networks.s3 import flow, hift
from mlx_engines.networks.speaker import campplus
from mlx_engines.nn.activations import snake_gain
from mlx_engines.nn.norm import unit_length
from tests.models.chatterbox import cases, checks
from tests.models.chatterbox import twin as twins
from tests.support.parity import assert_module_matches, committed


def epsilons(network):
    return sorted(layer.eps for layer in network.modules() if hasattr(layer, "eps"))


def same(ours, theirs):
    if np.shape(ours) != theirs.shape:
        return False
    return np.array_equal(ours, theirs) if theirs.dtype.kind == "U" else np.allclose(ours, theirs, rtol=1e-6, atol=0)


def settings(tts):
    network = tts._model.network
    config, defaults = network.config, network.config.defaults
    no_variance = SimpleNamespace(take=lambda _, width: np.zeros(width))
    found = {
        name: getattr(defaults, name)
        for name in ("temperature", "top_p", "min_p", "repetition_penalty", "cfg_weight", "exaggeration", "steps")
    }
    found |= {
        "max tokens": generate._MAX_TOKENS,
        "speech ends": (t3.START, t3.STOP),
        "prompt samples": config.prompt_seconds * cloning._ENCODER_RATE,
        "prompt tokens": config.prompt_seconds * generate._TOKEN_RATE,
        "flow prompt samples": cloning._FLOW_PROMPT_SECONDS * cloning.RATE,
        "voice encoder windows": (voice_encoder._WINDOW, voice_encoder._STEP, voice_encoder._COVERAGE),
        "voice encoder trim": voice_encoder._TRIM_DB,
        "resampler": (sinc._CROSSINGS, sinc._ROLLOFF),
        "CAM++ segment": campplus._SEGMENT,
        "flow guidance": flow._GUIDANCE,
        "harmonic source": (harmonics.AMPLITUDE, harmonics.VOICED_NOISE, harmonics.VOICED_ABOVE),
        "max magnitude": hift._MAX_MAGNITUDE,
        "audio limit": hift._LIMIT,
        "fade samples": len(generate._FADE_IN),
        "watermark transform": (perth._RATE, perth._FFT, perth._HOP),
        "watermark decibels": (perth._FLOOR, perth._FLOOR + perth._RANGE),
        "t3 epsilons": epsilons(network.t3),
        "conformer epsilons": epsilons(network.flow.encoder),
        "estimator epsilons": epsilons(network.flow.estimator),
        "tokenizer epsilons": epsilons(network.cloner.tokenizer),
        "batch norm epsilon": take_batch_norm(no_variance, "", 1, affine=False)[0] ** -2,
        "snake epsilon": 1 / np.array(snake_gain(mx.zeros(1))),
        "normalize epsilon": 1e-18 / unit_length(mx.array([1e-18])).item(),
    }
    if config.variant == "turbo":
        bundle = SimpleNamespace(manifest=SimpleNamespace(variant=tts.name))
        shortest = spec.SPECS[0].cloning(bundle).min_seconds
        return found | {
            "top_k": defaults.top_k,
            "silence": generate._SILENCE,
            "lufs": config.lufs,
            "clip longer than": shortest,
        }
    assert (defaults.top_k, config.lufs) == (0, None), "upstream has neither step"
    found |= {"text ends": (text._START, text._STOP), "text positions": config.max_text_tokens}
    found |= {f"rope {name}": value for name, value in config.t3.rope_scaling.items()}
    found["rope rope_theta"] = config.t3.rope_theta
    return found | ({"languages": sorted(tts.languages)} if config.variant == "multilingual" else {})


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_every_setting_is_upstreams(variant, loaded):
    ours, expected = settings(loaded(variant)), checks.stages(committed(f"chatterbox-{variant}"), "setting")
    assert ours.keys() == expected.keys()
    assert {name: (ours[name], value) for name, value in expected.items() if not same(ours[name], value)} == {}


def test_the_floors_and_the_rounding_are_upstreams(loaded):
    expected, faint = checks.stages(committed("chatterbox-english"), "faint"), cases.faint()
    assert_module_matches(cloning.log_mel(mx.array(faint)[None]), expected["flow mel"], "flow mel")
    assert_module_matches(whisper_log_mel(mx.array(faint)[None], 128), expected["tokenizer mel"], "tokenizer mel")
    assert_module_matches(kaldi_fbank(faint), expected["fbank"], "fbank")
    tokenizer = loaded()._model.network.cloner.tokenizer
    with mock.patch.object(tokenizer, "encode", lambda x: x):
        assert tokenizer(mx.array(cases.near_ties())).tolist() == expected["codes"].tolist()
    assert len(np.unique(expected["codes"])) > 1
