"""T0: ids, timesteps, defaults, limits and epsilons, against what the reference recorded."""

import dataclasses
import json

import numpy as np
import pytest

from mlx_engines.g2p.types import Phonemes
from mlx_engines.models.f5_tts import duration, features, sampling
from mlx_engines.models.f5_tts.config import Options
from mlx_engines.networks import dit, vocos
from mlx_engines.networks.convnext_v2 import GlobalResponseNorm
from tests.models.f5_tts import cases, twin
from tests.models.f5_tts.comparison import job_of
from tests.models.recorded_constants import epsilons
from tests.models.used_constants import check_norms, check_recorded, recorded
from tests.support.others_environment import OTHERS


@pytest.fixture(scope="module")
def theirs():
    return recorded("f5_tts")


@pytest.mark.reference
def test_the_reference_records_the_same(twins, tmp_path, regenerate):
    check_recorded("f5_tts", OTHERS, [json.dumps(job_of(twins(), "v1-base", full=False))], tmp_path, regenerate)


@pytest.mark.parametrize("index", range(len(cases.TEXTS)))
def test_ids(tts, theirs, index):
    text = cases.TEXTS[index]
    tokens = tts._tokenizer.encode([text], "en")
    assert list(tokens.ids) == theirs["ids"][str(index)]
    assert sum(tokens.sizes) == len(text.encode())
    assert tts._tokenizer.encode([Phonemes(tokens.phonemes)], "en").ids == tokens.ids


@pytest.mark.parametrize(("steps", "sway"), cases.SCHEDULES)
def test_timesteps(theirs, steps, sway):
    """To float32's last bit or two."""
    np.testing.assert_allclose(sampling.timesteps(steps, sway), theirs["times"][f"{steps} {sway}"], rtol=0, atol=2e-7)


def test_defaults(tts, theirs):
    assert dataclasses.asdict(Options()) == theirs["defaults"]
    for option in tts.engine.options:
        assert f"(default: {theirs['defaults'][option.name]:g})" in option.help
    config = tts._model.network.config
    assert [config.sample_rate, config.n_fft, config.hop_length, features._TARGET_RMS] == [*theirs["audio"].values()]


def test_limits(tts, theirs):
    ours = {
        "remove_silence_edges": [round(20 * np.log10(features._SILENCE), 6)],
        "preprocess_ref_audio_text": [1000 * features._PAUSE_SECONDS, 1000 * tts._spec.cloning(None).max_seconds],
        "infer_process": [duration._PREFERRED_SECONDS],
        "infer_batch_process": [duration._SHORT_BYTES, duration._SHORT_SPEED],
        "CFM.sample": [sampling._LEAST_GUIDANCE],
        "get_vocos_mel_spectrogram": [features._MEL_FLOOR],
        "GRN.forward": epsilons(GlobalResponseNorm.__call__),
        "ISTFTHead.forward": [vocos._MAX_MAGNITUDE],
    }
    assert ours.keys() == theirs["literals"].keys()
    for name, numbers in ours.items():
        assert numbers and set(numbers) <= set(theirs["literals"][name]), name


def test_norms(tts, theirs):
    modulated = {r"model\.transformer\.(norm_out|transformer_blocks\.\d+\.\w+_norm).*": epsilons(dit._modulated)}
    check_norms(tts._model.network, theirs["norms"], modulated)


@pytest.mark.parametrize("variant", twin.VARIANTS)
def test_architectures(models, theirs, variant):
    arch, config = theirs["arch"][twin.VARIANTS[variant][0]], models(variant)._model.network.config
    assert twin.arch(variant, True).items() <= arch.items()
    assert config.masks_text_padding == arch["text_mask_padding"]
    assert config.rotates_all_heads == (arch["pe_attn_head"] is None)
