"""The small twins against what upstream's package made of them."""

from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines.models.voxcpm import flow, generate, lm, local, tokens, vae, voices
from mlx_engines.models.voxcpm.config import Options
from tests.models.voxcpm import cases, checks, twin
from tests.support.parity import committed

SAMPLES = [(variant, name) for variant, own in cases.SAMPLES.items() for name in own]
each_variant = pytest.mark.parametrize("variant", twin.VARIANTS)


def expected(variant):
    return committed(f"voxcpm-{variant}")


def check_sample(models, variant, name):
    sample, theirs = cases.SAMPLES[variant][name], checks.of_sample(expected(variant), name)
    tts = models(variant, sample.lora)
    checks.check_speech(tts, sample, theirs, f"{variant}, {name}", cases.STRIDE)


@each_variant
def test_the_token_ids(models, variant):
    checks.check_tokenizer(models(variant), expected(variant))


@each_variant
def test_the_defaults_and_limits(models, variant):
    theirs, version = expected(variant), models(variant)._model.network.config.version
    assert (Options().cfg_scale, Options().steps) == (theirs["cfg_value"], theirs["inference_timesteps"])
    assert theirs["min_len"] + 2 == tokens.FEWEST_PATCHES  # it stops at the first index above that
    assert (generate.patch_limit(10_000), voices.TAIL[version]) == (theirs["max_len"], theirs["context"])


def test_the_flows_times_for_every_number_of_steps():
    ours, theirs = np.concatenate([flow.flow_times(steps)[:-1] for steps in cases.STEPS]), expected("2")["times"]
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=2**-24)  # torch's cosine is not always the nearest float
    np.testing.assert_array_equal(flow.flow_times(10)[:-1], theirs[36:45])


@each_variant
def test_each_module(models, variant):
    checks.check_modules(models(variant), expected(variant), cases.STRIDE)


@each_variant
def test_the_teacher_forced_language_models(models, variant):
    checks.check_teacher_forced(models(variant), checks.of_sample(expected(variant), "continued"), variant)


@pytest.mark.parametrize(("variant", "name"), SAMPLES)
def test_from_text_and_a_clip_to_audio(models, variant, name):
    check_sample(models, variant, name)


def _unscaled(self, x, *others):
    return vae.Snake.__call__(self, x)


FAULTS = {
    "the quantiser is skipped": ("continued", mock.patch.object(lm.ScalarQuantizer, "__call__", lambda self, x, _: x)),
    "the flow skips two steps": ("continued", mock.patch.object(flow, "_SKIPPED", 0.4)),
    "the VAE starts cold": ("continued", mock.patch.dict(voices.TAIL, {2: 1})),
    "the reference is not closed": ("reference", mock.patch.object(generate, "REFERENCE_END", 102)),
    "the rate is ignored": ("instructed", mock.patch.object(vae._RateSnake, "__call__", _unscaled)),
    "the times are scaled wrongly": ("instructed", mock.patch.object(local, "_TIME_SCALE", 999)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(twins, fault):
    name, planted = FAULTS[fault]
    with planted, pytest.raises(AssertionError):
        check_sample(lambda *_: mlx_engines.load(twins(), quantize="fp32"), "2", name)
