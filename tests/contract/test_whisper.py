"""Whisper does not speak, but its network and its use of the token loop keep the same contract."""

import itertools
from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines.generation.loop import TokenLoop
from mlx_engines.runtime import worker
from tests.contract import layer_checks
from tests.models.whisper.cases import CLIPS
from tests.support.compute import computing_with, on_path
from tests.support.loop import exactly
from tests.support.parity import committed
from tests.support.waits import waits_per_frame

pytestmark = pytest.mark.xdist_group("whisper")
SAMPLES = [mlx_engines.read_audio(clip).samples for clip in CLIPS]


def read(recognizer, windows, language=None):
    """All in one batch."""
    loop = TokenLoop()
    steps = [worker.iterate(recognizer._model.engine.read(window, language, loop)) for window in windows]
    return [[*filter(None, own)][-1] for own in zip(*itertools.zip_longest(*steps), strict=True)]


def test_each_row_of_a_batch_has_the_references_tokens():
    readings = read(mlx_engines.load_recognizer("whisper-tiny", quantize="fp32"), SAMPLES)
    expected = [committed("whisper-tiny")[f"tokens.{number}"].tolist()[3:-1] for number in range(len(CLIPS))]
    assert [reading.tokens for reading in readings] == expected
    assert len(set(map(len, expected))) == len(CLIPS)


def test_the_parameters_are_the_bundle(path):
    layer_checks.check_parameters(mlx_engines.load_recognizer("whisper-tiny")._model)


def test_a_token_waits_once_for_the_device():
    recognizer = mlx_engines.load_recognizer("whisper-tiny", packed=False)

    def generate(tokens):
        with exactly(tokens):
            assert len(read(recognizer, SAMPLES[1:2])[0].tokens) == tokens

    assert waits_per_frame(generate) == 1


@pytest.fixture
def short_window(monkeypatch):
    """One second, since a whole window takes minutes packed or with gradients on a CPU."""
    monkeypatch.setattr("mlx_engines.models.whisper.generate.WINDOW", 16_000)

    def load(quantize=None, **compute):
        with computing_with(**compute):
            recognizer = mlx_engines.load_recognizer("whisper-tiny", quantize=quantize)
        encoder = recognizer._model.network.encoder

        def shorten():
            encoder.positions = encoder.positions[:50]

        worker.run(shorten)
        return recognizer

    with exactly(3):
        yield load


def test_a_gradient_step_lowers_a_loss_and_float16_stays_float16(short_window):
    recognizer = short_window(packed=False, compiled=False, cpu_tuned=False)
    network = recognizer._model.network
    calls = layer_checks.calls_of(network, lambda: read(recognizer, [SAMPLES[0][:16_000]]))
    layer_checks.check_gradient_step(network, calls)
    layer_checks.check_float16(network, calls)


def test_metal_refuses_nothing(short_window):
    recognizer = short_window(packed=True, compiled=False, cpu_tuned=False)
    layer_checks.check_metal_refuses_nothing(lambda: read(recognizer, [SAMPLES[0][:16_000]]))


def test_half_precision_is_no_further_from_float32_than_int8(short_window):
    def logits(quantize):
        recognizer, found = short_window(quantize, packed=False, compiled=False), []
        rules = recognizer._model.engine.rules
        with mock.patch.object(
            rules, "first", lambda own, first=rules.first: found.append(np.array(own)) or first(own)
        ):
            read(recognizer, [SAMPLES[0][:16_000]])
        return recognizer._model.dtype, found[0]

    with on_path("gpu"):
        (_, exact), (_, int8), (dtype, half) = map(logits, ("fp32", "int8", "fp16"))
    assert (dtype, half.dtype) == ("float16", "float32")
    assert 1e-3 < (half - exact).std() <= (int8 - exact).std()
