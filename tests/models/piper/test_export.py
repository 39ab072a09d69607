"""Piper's vocoder as a CoreML package."""

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines.nn.streaming import Carry
from tests.models.piper.coreml_checks import SENTENCE, through_package, vocoder_call
from tests.support.packages import components_of, opened, snr, worst_error
from tests.support.parity import assert_same_audio
from tests.support.values import normal


@pytest.fixture(scope="module")
def exported(piper_twin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("piper")
    bundle = mlx_engines.fetch_model(piper_twin, quantize="fp32")
    return bundle, mlx_engines.export_coreml(bundle, output=folder / "out").path


def test_every_output_and_state_matches(exported):
    vocoder = components_of(exported[0])["vocoder"]
    steps = [
        {"latents": normal(str(i), vocoder.inputs["latents"].shape), "speaker": [2], "count": [count]}
        for i, count in enumerate([32, 32, 7, 0])
    ]
    assert worst_error(opened(exported[1]), vocoder, steps) <= 1e-4


def test_any_length_equals_the_whole_utterance(exported):
    piper = mlx_engines.load(exported[0])._model.network
    speaker = piper.speakers(mx.array([[1]]))
    for frames in (1, 31, 32, 33, 90):
        latents = normal("latents", (1, frames, piper.vocoder.generator.input_dims))
        whole = piper.vocoder(mx.array(latents), Carry(final=True), speaker)[0]
        assert_same_audio(through_package(exported[1], latents, speaker=1), whole)


def test_a_trained_voice_is_understood(piper, tmp_path):
    mlx_engines.export_coreml(piper._bundle.path, output=tmp_path)
    latents, audio = vocoder_call(piper, SENTENCE)
    samples = through_package(tmp_path, latents)
    # The bundle and the package hold the same float16 kernels.
    assert_same_audio(samples, audio, "trained")
    heard = mlx_engines.transcribe(mlx_engines.Audio(samples, piper.sample_rate), model="whisper-tiny", language="en")
    assert heard.text.strip() == SENTENCE


def test_narrow_arithmetic_is_a_choice_and_costs_precision(exported, tmp_path):
    report = mlx_engines.export_coreml(exported[0], output=tmp_path, compute={"vocoder": "fp16"})
    assert report.packages[0].compute == {"vocoder": "fp16"}
    latents = normal("latents", opened(tmp_path).components["vocoder"]["inputs"]["latents"]["shape"])
    narrow, wide = through_package(tmp_path, latents), through_package(exported[1], latents)
    assert snr(narrow, wide) > 30
    assert np.abs(narrow - wide).max() > 1e-5
