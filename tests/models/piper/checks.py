"""Comparisons with Piper, shared by the run on committed outputs and the run on fresh ones."""

import mlx.core as mx
import numpy as np

import mlx_engines
from mlx_engines.nn.streaming import Carry
from tests.models.piper import cases
from tests.support.parity import assert_module_matches, assert_same_audio, given_noise

VOICES = ["en_US-ljspeech-medium", "en_GB-cori-high"]
# This voice magnifies rounding: onnxruntime differs from itself by 8.4e-5 between its levels of graph optimisation, and
# by 6.7e-5 between processors. The bound is three times the former; `test_reference.py` measures it again.
BOUNDS = {"en_US-ljspeech-medium": 2.5e-4}


def module_outputs(tts, expected):
    network = tts._model.network
    given = {name: mx.array(expected[name]) for name in ("noise", "latents", "hidden")}
    speaker = network.embed_speakers(mx.array([1]))
    hidden, prior = network.encoder(mx.array(expected["ids"].astype(np.int32)))
    return {
        "hidden": hidden,
        "prior": prior,
        "durations": network.durations(given["hidden"], given["noise"], speaker)[..., None],
        "flow": network.flow(given["latents"], Carry(final=True), speaker),
        "vocoder": network.vocoder(given["latents"], Carry(final=True), speaker)[..., None],
    }


def check_twin_modules(tts, expected):
    for name, output in module_outputs(tts, expected).items():
        assert_module_matches(output, expected[name], name)


def check_twin_audio(tts, expected):
    with given_noise(cases.NOISE_SEED):
        assert_same_audio(tts.synthesize(cases.TWIN_TEXT, voice=tts.voices[-1]).samples, expected["audio"], "twin")


def check_ids(model, expected):
    for i, text in enumerate(cases.SENTENCES):
        (tokens,) = mlx_engines.phonemize(text, model=model, quantize="fp32")
        assert list(tokens.ids) == expected[f"ids {i}"].tolist(), text


def check_audio(model, texts, expected, bound=1e-4):
    tts = mlx_engines.load(model, quantize="fp32")
    for i, text in enumerate(texts):
        assert_same_audio(
            tts.synthesize(text, noise_scale=0, noise_w=0).samples, expected[f"quiet {i}"], "noise off", bound
        )
        with given_noise(cases.NOISE_SEED):
            assert_same_audio(tts.synthesize(text).samples, expected[f"noisy {i}"], "same noise", bound)
