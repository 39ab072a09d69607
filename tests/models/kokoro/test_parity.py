"""The twin against what the `kokoro` package made of it, and the faults that this must catch."""

from dataclasses import replace
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines.converters.models.kokoro import onnx_export, recipe
from mlx_engines.dsp import harmonics
from mlx_engines.models.kokoro import generate, model, prosody, source, styled
from mlx_engines.networks import bert
from mlx_engines.nn import activations
from tests.models.kokoro import cases, checks
from tests.support.compute import on_path, without_compiling
from tests.support.parity import committed

EXPECTED = committed("kokoro")


def test_each_stage(kokoro):
    checks.check_stages(kokoro, EXPECTED)


def test_each_stage_from_upstreams_layout_on_the_gpus_path(kokoro_twin):
    with on_path("gpu"), without_compiling():
        checks.check_stages(mlx_engines.load(kokoro_twin("pth"), quantize="fp32"), EXPECTED)


@pytest.mark.parametrize("name", cases.REQUESTS)
def test_text_to_audio(kokoro, name):
    checks.check_speech(kokoro, cases.TEXT, EXPECTED, name)


def test_the_twin_has_voiced_steps_and_steps_below_zero_after_them():
    pitch = EXPECTED["plain pitch"].ravel()
    assert ((pitch[:-1] > harmonics.VOICED_ABOVE) & (pitch[1:] < 0)).any()
    assert len(set(EXPECTED["plain frames"])) > 1


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (onnx_export, "_TORCH_GATES", [0, 1, 2, 3]),
        (recipe, "SOURCE_DILATIONS", (1, 3, 3)),
        (recipe, "SAMPLE_RATE", 22_050),
        (bert, "gelu_tanh", bert.gelu),
        (model, "SLOPE", 0.1),
        (styled, "SLOPE", 0.1),
        (activations, "INSTANCE_NORM_EPS", 1e-4),
        (prosody, "EPS", 1e-6),
        (harmonics, "VOICED_NOISE", 0.004),
        (harmonics, "VOICED_ABOVE", 50),
        (source.mx, "arctan2", lambda y, x: mx.arctan(y / x)),
    ],
)
def test_a_planted_fault_in_a_stage_is_caught(kokoro_twin, tmp_path, owner, name, value):
    with mock.patch.object(owner, name, value):
        tts = mlx_engines.load(
            mlx_engines.convert("kokoro", kokoro_twin(), output=tmp_path / "b", quantize="fp32").path
        )
        with pytest.raises(AssertionError):
            checks.check_stages(tts, EXPECTED)


def test_a_planted_fault_in_the_request_is_caught(kokoro):
    style, plan = model.Kokoro.style, generate.KokoroEngine._plan

    def unblended(engine, job, phonemes):
        return plan(engine, replace(job, voice=replace(job.voice, blend=())), phonemes)

    for fault in (
        mock.patch.object(model.Kokoro, "style", lambda own, blend, count: style(own, blend, count + 1)),
        mock.patch.object(generate.KokoroEngine, "_plan", unblended),
        mock.patch.object(generate, "whole_frames", lambda durations: np.ceil(durations).astype(np.int32)),
    ):
        with fault, pytest.raises((AssertionError, ValueError)):
            checks.check_speech(kokoro, cases.TEXT, EXPECTED, "blend")
