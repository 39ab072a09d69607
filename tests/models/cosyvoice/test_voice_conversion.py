"""A recording in, the same words in another voice out."""

import dataclasses
import threading

import numpy as np
import pytest
import soundfile

from mlx_engines import Audio, InputError, read_audio
from mlx_engines.cli.main import run
from mlx_engines.models.cosyvoice.generate import CosyVoiceEngine
from tests.models.cosyvoice import checks
from tests.support.parity import assert_same_audio

CLIP, RECORDING = checks.audio_of((44_100, "two")), checks.audio_of((16_000, "spanish"))
QUICK = {"voice_sample": CLIP, "steps": 1, "seed": 1}


@pytest.mark.parametrize("variant", ["3", "300m"])
def test_a_long_recording_is_converted_in_pieces_and_keeps_its_length(variant, shared, monkeypatch):
    tts = shared(variant)
    monkeypatch.setattr(tts, "_spec", dataclasses.replace(tts._spec, max_conversion_seconds=2))
    with checks.spying(CosyVoiceEngine, "convert") as calls:
        result = tts.convert_voice(RECORDING, sample_rate=16_000, **QUICK)
    pieces = [call.args[1].recording.samples for call in calls]
    assert len(pieces) > 1
    assert np.array_equal(np.concatenate(pieces), RECORDING.samples)
    # Version 1 rounds each piece down to its mel frames.
    assert abs(result.duration - RECORDING.duration) <= (0 if variant == "3" else len(pieces) * 256 / 22_050)


def test_the_command_converts_to_a_preset(twin, shared, tmp_path):
    source, result = tmp_path / "in.wav", tmp_path / "out.wav"
    soundfile.write(source, RECORDING.samples[:16_000], 16_000, "FLOAT")
    flags = ["--model", str(twin("300m-sft")), "--quantize", "fp32", "--voice", "英文男", "--steps", "1", "--seed", "1"]
    assert run(["convert-voice", str(source), "-o", str(result), *flags]) == 0
    expected, other = (shared("300m-sft").convert_voice(source, voice=v, steps=1, seed=1) for v in ("英文男", "中文女"))
    assert_same_audio(read_audio(result).samples, expected.samples)
    assert np.abs(expected.samples - other.samples).max() > 0.01
    before = source.read_bytes()
    assert run(["convert-voice", str(source), "-o", str(source), *flags]) == 2
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    ("recording", "options", "cause"),
    [
        (RECORDING, {}, "no voice of its own"),
        (RECORDING, QUICK | {"instruct": "Sad."}, "'instruct' does not apply to voice conversion"),
        (Audio(np.zeros(16_000, "f"), 16_000), QUICK, "is silent"),
        (Audio(RECORDING.samples[:100], 16_000), QUICK, "too short"),
        (Audio(np.ones(8000 * 3601, "f"), 8000), QUICK, "longer than 3600 s"),
    ],
)
def test_refusals(recording, options, cause, shared):
    with pytest.raises(InputError, match=cause):
        shared("3").convert_voice(recording, **options)


def test_other_engines_name_the_one_that_can(piper):
    with pytest.raises(InputError, match="piper cannot convert a voice; engines that can: cosyvoice"):
        piper.convert_voice(RECORDING)


def test_a_cancelled_conversion_does_no_work(shared):
    cancel = threading.Event()
    cancel.set()
    with checks.spying(CosyVoiceEngine, "convert") as calls:
        assert shared("3").convert_voice(RECORDING, cancel=cancel, **QUICK).duration == 0
    assert calls == []
