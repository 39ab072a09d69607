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
from mlx_engines.nn.streaming import Carry
from tests.models.piper import cases, checks
from tests.models.piper import twin as twins
from tests.support.forms import form_with
from tests.support.graphs import refused_by_metal, trace
from tests.support.parity import committed


@pytest.fixture(params=[False, True], ids=["taps", "native"])
def either_form(request):
    """The CPU's way of convolving, and the GPU's."""
    with form_with(native_convs=request.param):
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
    checks.check_audio(voice, [cases.SPOKEN], committed(voice))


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
        (vits_decoder, "tanh", lambda x: mx.clip(x, -1, 1), "flow"),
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


@pytest.mark.parametrize("packed", [False, True])
def test_nothing_in_the_graph_is_refused_by_metal(packed, either_form, piper_twin):
    network = mlx_engines.load(piper_twin, packed=packed)._model.network

    def everything(ids):
        speaker = network.speakers(ids[:, :1])
        hidden, prior = network.encoder(ids)
        lengths = network.durations(hidden, mx.random.normal((1, 50, 2), key=mx.random.key(0)), speaker)
        latents, carry = mx.split(prior[:, ids[0]], 2, axis=-1)[0], Carry()
        return lengths, network.vocoder(network.flow(latents, carry, speaker), carry, speaker), *carry.held.values()

    primitives = trace(everything, mx.ones((1, 50), mx.int32))
    assert ("QuantizedMatmul" in {primitive["name"] for primitive in primitives}) == packed
    assert refused_by_metal(primitives) == []
