"""The compiled form, which a GPU gets, against the plain one that the parity tests cover on a CPU."""

import gc
import importlib
import weakref
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
from mlx import nn

import mlx_engines
from mlx_engines.nn.activations import Snake
from mlx_engines.nn.compiling import Traces, compile_activations
from tests.support.compute import computing_with
from tests.support.parity import assert_same_audio

pytestmark = pytest.mark.filterwarnings("ignore:.*cut off")

# Each option that a codebook loop depends on, changed alone.
CHANGES = {
    "magpie": [{"temperature": 3}, {"top_k": 2}, {"cfg_scale": 1.2}],
    "qwen3_tts": [{"subtalker_temperature": 3}, {"subtalker_top_k": 2}, {"subtalker_top_p": 0.1}],
    "fish": [{"temperature": 2}, {"top_k": 2}, {"top_p": 0.05}],
}


def load(checkpoint, compiled):
    with computing_with(compiled=compiled):
        return mlx_engines.load(checkpoint, quantize="fp32")


def speak(tts, seed=1, **options):
    return tts.synthesize("Hello there.", language="en", max_frames=4, seed=seed, **options).samples


@pytest.fixture(scope="module", params=CHANGES)
def twin(request, tmp_path_factory):
    write = importlib.import_module(f"tests.models.{request.param}.twin").write
    return write(tmp_path_factory.mktemp(request.param)), CHANGES[request.param]


@pytest.fixture
def without_the_cpu_compiler():
    """It takes a second for each kernel. A trace that is wrongly kept shows without it, by its old settings."""
    if mx.default_device() == mx.cpu:
        mx.disable_compile()
    yield
    mx.enable_compile()


def test_a_kept_trace_follows_the_seed_and_each_option(twin, without_the_cpu_compiler):
    checkpoint, changes = twin
    compiled, plain = load(checkpoint, True), load(checkpoint, False)
    takes = []
    for options in ({}, {"seed": 2}, *changes):
        takes.append(speak(plain, **options))
        assert_same_audio(speak(compiled, **options), takes[-1])
    assert not any(np.array_equal(take, takes[0]) for take in takes[1:])


def test_a_trace_does_not_keep_its_model_alive(twin, without_the_cpu_compiler):
    tts = load(twin[0], True)
    speak(tts)
    network = weakref.ref(tts._model.network)
    del tts
    gc.collect()
    assert network() is None


def test_only_the_latest_traces_are_kept():
    traces = Traces(True)
    first, second = (traces.get(settings, mx.negative) for settings in (0, 1))
    for settings in range(2, 40):
        traces.get(settings, mx.negative)
        assert traces.get(0, mx.negative) is first
    assert traces.get(1, mx.negative) is not second


def test_a_kept_trace_follows_an_update_of_the_weights(twin, without_the_cpu_compiler):
    compiled, plain = load(twin[0], True), load(twin[0], False)
    before, _ = speak(compiled), speak(plain)
    for tts in (compiled, plain):
        # Only the loop's own layers, so that nothing else could account for a change.
        for layer in (getattr(tts._model.engine, "decoding", tts._model.engine)).traces._layers:
            layer.apply(lambda weight: -weight)
            mx.eval(layer.parameters())
    assert_same_audio(speak(compiled), speak(plain))
    assert not np.array_equal(speak(compiled), before)


def test_a_fused_activation_takes_any_length_and_each_layers_own_weights():
    alphas = np.array([[0.5, 2], [3, 1]], "f")
    snakes = nn.Sequential(*(snake_of(alpha) for alpha in alphas))
    compile_activations(snakes)
    for alpha, snake in zip(alphas, snakes.layers, strict=True):
        for length in (1, 0, 7):
            x = np.linspace(-3, 2, 2 * length, dtype="f").reshape(1, length, 2)
            np.testing.assert_allclose(snake(mx.array(x)), x + np.sin(alpha * x) ** 2 / alpha, atol=1e-6)


def snake_of(alpha):
    weights = mock.Mock(array=lambda _: mx.array(alpha), optional=lambda _: None)
    return Snake(mock.Mock(in_float32=lambda: weights))
