"""Our side of the parity tests, against a reference's outputs."""

import warnings
from contextlib import contextmanager
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines import Audio
from mlx_engines.generation import sampling
from mlx_engines.models.indextts import tokens
from mlx_engines.runtime import worker
from tests.models.indextts import cases
from tests.models.indextts.cases_beams import gumbels
from tests.support.graphs import plain_loops
from tests.support.loop import watching_rows
from tests.support.parity import assert_module_matches, assert_same_audio, given_noise


def audio_of(clip):
    return Audio(cases.samples(clip), clip[0])


def bias_stop(tts, bias):
    def run():
        head = tts._model.network.gpt.head
        head.bias[tts._model.network.config.gpt.stop_code] = bias
        mx.eval(head.bias)

    worker.run(run)


def module_outputs(tts):
    def run():
        network, gpt = tts._model.network, tts._model.network.gpt
        version = network.config.version
        features = 100 if version == "1.5" else network.emotion.encoder.subsampling.proj.input_dims
        if version != "1.5":  # what its convolution halved
            features = 2 * (features // network.emotion.encoder.subsampling.proj.output_dims + 1)
        given = {name: mx.array(x) for name, x in cases.module_inputs(features, gpt.codes.dims, version).items()}
        found = {"speaker": network.speaker(given["style"][None] if version == "2.5" else given["features"])}
        emotion = None
        if version != "1.5":
            emotion, found["emotion"] = given["emotion"], network.emotion(given["features"])[:, 0]
        found["prompt"] = gpt.embed_prompt(given["speaker"], emotion, cases.IDS, cases.LANGUAGE)
        # Upstream's second pass leaves the language out.
        found["latents"] = gpt.latents(gpt.embed_prompt(given["speaker"], emotion, cases.IDS, None), cases.CODES)
        found["logits"] = gpt.head(found["latents"])[..., :: cases.LOGIT_STRIDE]
        return {name: np.array(x) for name, x in found.items()}

    return worker.run(run)


def check_modules(tts, expected):
    for name, found in module_outputs(tts).items():
        assert_module_matches(found, expected[f"modules.{name}"], name)


@contextmanager
def leading_logits():
    """A list of the first beam's, in each step."""
    logits, extend = [], tokens.extend

    def noted(rows, given, traces):
        logits.append(np.array(given[0, 0].astype(mx.float32)))
        return extend(rows, given, traces)

    with mock.patch.object(tokens, "extend", noted):
        yield logits


def speak(tts, case):
    """The winner's codes with any stop, the first beam's logits, and the samples."""
    options = {name: audio_of(x) if name == "emotion_sample" else x for name, x in case.options.items()}
    noise = gumbels(case.seed)
    with (
        mock.patch.object(sampling, "gumbel", lambda keys, shape: mx.array(noise((1, *shape)))),
        given_noise(case.seed),
        plain_loops(),
        leading_logits() as logits,
        watching_rows() as rows,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", ".*(was cut off|hears only)")
        audio = tts.synthesize(case.text, voice_sample=audio_of(case.clip), max_tokens=case.tokens, **options)
    ((codes, stopped),) = (row.best() for row in rows)
    return codes + [rows[0].sampler.stop] * stopped, np.stack(logits), audio.samples


def check_case(tts, name, case, expected):
    codes, logits, samples = speak(tts, case)
    assert codes == expected[f"{name}.codes"].tolist()
    steps = len(codes)  # later ones are those of beams that lost
    assert logits[:steps].argmax(axis=1).tolist() == expected[f"{name}.argmax"][:steps].tolist()
    error = np.abs(logits[:steps, :: cases.LOGIT_STRIDE] - expected[f"{name}.logits"][:steps]).max()
    print(f"T2 {name}: {steps} steps, logits within {error:.1e}")
    assert_same_audio(samples[:: cases.SAMPLE_STRIDE], expected[f"{name}.audio"], name)
