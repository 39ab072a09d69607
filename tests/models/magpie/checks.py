"""Comparisons with NeMo, shared by the run on committed outputs and the run on fresh ones."""

import warnings
from contextlib import contextmanager, nullcontext
from unittest import mock

import mlx.core as mx
import numpy as np

from mlx_engines import SpeechWarning
from mlx_engines.generation import sampling
from mlx_engines.nn.streaming import Carry
from tests.models.magpie import cases
from tests.support.graphs import plain_loops
from tests.support.parity import assert_module_matches, assert_same_audio


def of_case(expected, name):
    return {key.partition("/")[2]: value for key, value in expected.items() if key.startswith(f"{name}/")}


def teacher_forced(tts, name, expected):
    """Each stage's outputs when it is fed NeMo's codes and priors."""
    model, theirs = tts._model.network, of_case(expected, name)
    ids, sampled = (mx.array(theirs[key].astype(np.int32)) for key in ("ids", "sampled"))
    branches = theirs["hidden"].shape[1]
    cache = model.prefill(ids[None], mx.array([cases.TRACED[name].speaker]), branches)
    codes, steps = mx.full((branches, model.slots), model.config.generation.start_code, mx.int32), []
    for chosen, prior in zip(sampled, theirs["prior"], strict=True):
        step = model.step(codes, mx.log(mx.array(prior))[None], cache)
        codes, own = mx.tile(chosen, (branches, 1)), model.new_local_cache()
        previous = [None, *codes.T[:-1]]
        local = mx.stack([model.local_step(slot, step.hidden, code, own) for slot, code in enumerate(previous)], 1)
        steps.append(step._asdict() | {"alignment": step.alignment[0], "local": local})
        mx.eval(steps[-1])
    return {key: np.stack([step[key] for step in steps]) for key in steps[0]} | {"text": model.encoder(ids[None])}


def check_stages(tts, name, expected):
    """T1 and T2."""
    ours, theirs = teacher_forced(tts, name, expected), of_case(expected, name)
    for key in ("text", "hidden", "alignment"):
        assert_module_matches(ours[key], theirs[key], f"{key} ({name})")
    for key in ("logits", "local"):
        assert_module_matches(ours[key][..., :: expected["strides"][0]], theirs[key], f"{key} ({name})")
        assert (ours[key].argmax(-1) == theirs[f"{key} argmax"]).all(), f"{key} argmax"


def check_codec(tts, expected):
    audio = tts._model.network.decode(mx.array(cases.codec_codes()), Carry())
    assert_module_matches(audio, expected["codec"], "codec")


@contextmanager
def given_gumbel_noise():
    """Each categorical draw of ours takes its noise from NumPy's generator, as NeMo's does in its runner."""
    noise = np.random.default_rng(cases.NOISE_SEED)

    def categorical(logits, key):
        return mx.argmax(logits + mx.array(noise.gumbel(size=logits.shape).astype("f")), axis=-1)

    with plain_loops(), mock.patch.object(sampling, "categorical", categorical):
        yield


def check_speech(tts, name, case, expected):
    """T0 and T3: ids, codes, the stop and the audio, through the public API."""
    theirs, model = of_case(expected, name), tts._model.network
    with (
        nullcontext() if case.options.get("temperature") == 0 else given_gumbel_noise(),
        mock.patch.object(model, "encode", wraps=model.encode) as encode,
        mock.patch.object(model, "decode", wraps=model.decode) as decode,
        warnings.catch_warnings(record=True, action="always") as warned,
    ):
        audio = tts.synthesize(case.text, voice=case.speaker, language=case.language, **case.options)
    assert encode.call_args.args[0].tolist() == [theirs["ids"].tolist()], "ids"
    assert [frame for call in decode.call_args_list for frame in call.args[0][0].tolist()] == theirs[
        "codes"
    ].tolist(), "codes"
    assert_same_audio(audio.samples[:: expected["strides"][1]], theirs["audio"], name)
    stopped = cases.STOP_CODE in theirs["sampled"] or cases.STOP_CODE in theirs["likeliest"]
    reports = [str(warning.message) for warning in warned if warning.category is SpeechWarning]
    assert ["cut off" in report for report in reports] == ([] if stopped else [True])
