"""Piper against the committed outputs of piper-tts, torch and onnxruntime."""

import unicodedata

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines.g2p.languages import espeak
from mlx_engines.g2p.models import piper
from mlx_engines.models.piper import durations
from mlx_engines.networks.hifigan import leaky
from mlx_engines.networks.vits import decoder as vits_decoder
from mlx_engines.networks.vits import encoder as vits_encoder
from mlx_engines.runtime import worker
from tests.models.piper import cases, checks
from tests.models.piper import twin as twins
from tests.support.compute import computing_with
from tests.support.loop import first_job
from tests.support.parity import committed


@pytest.fixture(params=[False, True], ids=["taps", "native"])
def either_form(request):
    """The CPU's way of convolving, and the GPU's."""
    with computing_with(cpu_tuned=not request.param):
        yield


@pytest.mark.parametrize("variant", twins.VARIANTS)
def test_twins_match(variant, either_form, tmp_path):
    tts = mlx_engines.load(twins.write(tmp_path, variant), quantize="fp32")
    expected = committed(f"piper-{variant}")
    checks.check_twin_modules(tts, expected)
    checks.check_twin_audio(tts, expected)


@pytest.mark.parametrize("voice", checks.VOICES)
def test_released_voices_match(voice):
    checks.check_ids(voice, committed(voice))
    checks.check_audio(voice, [cases.SPOKEN], committed(voice), checks.BOUNDS.get(voice, 1e-4))


@pytest.mark.parametrize("voice", cases.OTHER_LANGUAGES)
def test_phonemes_match_in_other_languages(voice):
    # Phonemes that eSpeak renamed between 1.52 and piper-tts's later build: (ours, theirs).
    ours, theirs = {"it": ("tr", "tɾ"), "pt-br": ("æ", "ɐ")}.get(voice, ("", ""))
    for text, expected in zip(cases.OTHER_LANGUAGES[voice], committed("piper-phonemes")[voice], strict=True):
        phonemes, unspoken = espeak.phonemize(text, voice)
        assert (unicodedata.normalize("NFD", phonemes.strip().replace(ours, theirs)), unspoken) == (expected, [])


@pytest.mark.parametrize(
    ("module", "name", "fault", "victim"),
    [
        (vits_encoder, "_pick", lambda x, columns: mx.zeros(columns.shape), "hidden"),
        (durations, "_FLOOR", 0.0, "durations"),
        (vits_decoder, "gated_tanh", lambda x, gate: mx.clip(x, -1, 1) * mx.sigmoid(gate), "flow"),
        (vits_decoder, "leaky", lambda _: leaky(0.1), "vocoder"),
    ],
)
def test_a_planted_fault_is_caught(module, name, fault, victim, piper_twin, monkeypatch):
    monkeypatch.setattr(module, name, fault)
    tts, expected = mlx_engines.load(piper_twin, quantize="fp32"), committed("piper-multi-speaker")
    with pytest.raises(AssertionError, match=victim):
        checks.check_twin_modules(tts, expected)
    if victim != "durations":  # rounding to frames hides so small a fault
        with pytest.raises(AssertionError):
            checks.check_twin_audio(tts, expected)


def test_a_planted_fault_in_the_tokenizer_is_caught(monkeypatch):
    monkeypatch.setattr(piper, "_END", "^")
    with pytest.raises(AssertionError):
        checks.check_ids(checks.VOICES[0], committed(checks.VOICES[0]))


def test_each_speaker_and_option_changes_the_audio(piper_twin):
    tts = mlx_engines.load(piper_twin)
    changes = [{}, {"voice": "bo"}, {"voice": "7"}, {"noise_scale": 0.1}, {"noise_w": 0.1}, {"speed": 0.5}]
    takes = [tts.synthesize(cases.TWIN_TEXT, seed=1, **change).samples for change in changes]
    for i, take in enumerate(takes):
        assert all(np.abs(take[:800] - other[:800]).max() > 0.01 for other in takes[:i])
    assert len(takes[-1]) > 1.5 * len(takes[0])


def test_the_alignment_gives_each_token_its_samples(piper_twin):
    tts = mlx_engines.load(piper_twin)
    job = first_job(tts, cases.TWIN_TEXT, seed=1)
    alignment, *chunks = worker.iterate(tts._model.speak(job))
    assert len(alignment.ends) == len(job.tokens.ids)
    assert min(np.diff(alignment.ends)) >= tts._model.network.vocoder.generator.hop
    assert alignment.ends[-1] == sum(len(chunk.samples) for chunk in chunks)
