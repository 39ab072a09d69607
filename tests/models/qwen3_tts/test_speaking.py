"""Qwen3-TTS as a user meets it: modes, streams, limits and saved voices."""

import itertools
import json
import shutil
import warnings
from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines import Audio, InputError, SpeechWarning
from mlx_engines.models.qwen3_tts import tokens as decoding
from mlx_engines.models.qwen3_tts.prompt import Prompt
from tests.models.qwen3_tts import cases, checks
from tests.support.commands import speech
from tests.support.packages import components_of, decoded, export
from tests.support.parity import assert_same_audio, committed, joined

pytestmark = pytest.mark.filterwarnings("ignore:a sentence was cut off")

SAMPLE, OTHER = Audio(cases.clip(40_000, 24_000), 24_000), Audio(cases.clip(30_000, 24_000)[::-1].copy(), 24_000)
CLONED = {"voice_sample": SAMPLE, "voice_text": "the boat"}
SHORT = {"seed": 1, "max_frames": 4}


@pytest.fixture
def endless(monkeypatch):
    monkeypatch.setattr(decoding, "_MIN_FRAMES", 10**6)


def assert_all_differ(takes):
    for one, other in itertools.combinations(takes, 2):
        assert np.abs(one.samples[:3840] - other.samples[:3840]).max() > 0.01


@pytest.mark.parametrize("seconds", [4, pytest.param(30, marks=pytest.mark.reference)])
def test_the_stream_equals_the_whole(seconds, load, endless):
    frames = round(seconds * 12.5)
    tts, options = load("0.6b-base"), {**CLONED, "seed": 3, "max_frames": frames}
    whole = tts.synthesize("Row on.", **options, first_chunk=frames)
    chunks = list(tts.stream("Row on.", **options))
    assert whole.duration == seconds
    assert [len(chunk.samples) // 1920 for chunk in chunks[:3]] == [6, 12, 12]
    assert_same_audio(joined(chunks), whole.samples, f"{seconds} s")


@pytest.mark.parametrize("chunk", [1, 4, 5, 7])
def test_the_codec_gives_the_same_in_any_chunks(chunk, load):
    codec, codes = load("0.6b-customvoice")._model.network.codec, cases.codes(15, 4, 128)
    assert_same_audio(checks.decode(codec, codes, chunk), checks.decode(codec, codes, 15))


def test_speech_that_never_ends_is_cut_off_by_the_texts_length(load, endless):
    tts = load("0.6b-customvoice")
    for text, tokens in (("Hello", 1), ("Hello the boat is", 4)):
        with pytest.warns(SpeechWarning, match=f"cut off at {40 + 10 * tokens} frames"):
            assert len(tts.synthesize(text, normalize=False).samples) == (40 + 10 * tokens) * 1920


def test_speech_that_ends_is_not_reported(load):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        case = cases.CASES["0.6b-customvoice"]["preset"]
        audio = load("0.6b-customvoice").synthesize(case["text"], **checks.options_of(case), max_frames=400)
    assert len(audio.samples) == 1920 * len(committed("qwen3-tts-0.6b-customvoice")["stop.codes"])


def test_each_setting_changes_the_audio(load):
    tts = load("1.7b-customvoice")
    changes = [{}, {"seed": 2}, {"voice": "Vivian"}, {"language": "fr"}, {"auto_language": True}, {"instruct": "Sad."}]
    changes += [{"instruct": "Glad!"}, {"temperature": 0}, {"subtalker_temperature": 0}, {"top_k": 2}, {"top_p": 0.6}]
    assert_all_differ([tts.synthesize("Row on.", **SHORT | change) for change in changes])
    assert_same_audio(*(tts.synthesize("Row on.", **SHORT, **same).samples for same in ({}, {"voice": "ryan"})))


def test_the_sample_and_its_transcript_change_the_audio(load):
    tts = load("0.6b-base")
    changes = [{}, {"voice_text": None}, {"voice_text": "a gull"}, {"voice_sample": OTHER}]
    assert_all_differ([tts.synthesize("Row on.", **SHORT, **CLONED | change) for change in changes])


@pytest.mark.parametrize(
    ("variant", "options", "way_out"),
    [
        ("0.6b-customvoice", {"instruct": "Sad."}, "1.7b-customvoice.*1.7b-voicedesign"),
        ("0.6b-customvoice", CLONED, "0.6b-base"),
        ("1.7b-voicedesign", {**CLONED, "instruct": "Sad."}, "1.7b-base"),
        ("1.7b-voicedesign", {"instruct": " "}, "give instruct.*customvoice"),
        ("1.7b-voicedesign", {"instruct": "Sad.", "voice": "Ryan"}, "customvoice"),
        ("0.6b-base", {}, "give a voice_sample.*customvoice"),
        ("0.6b-base", {"voice": "ryan"}, "customvoice"),
        ("0.6b-base", {**CLONED, "instruct": "Sad."}, "voicedesign"),
        ("0.6b-base", {"voice_sample": Audio(cases.clip(31 * 8000, 8000), 8000)}, "1 to 30 s"),
        ("0.6b-customvoice", {"prephonemized": True}, "not phonemes"),
        ("0.6b-customvoice", {"language": "nl"}, "only en, zh"),
    ],
)
def test_what_a_variant_lacks_is_refused_at_once(variant, options, way_out, load):
    with pytest.raises(InputError, match=way_out):
        load(variant).stream("Row on.", **options)


@pytest.mark.parametrize(
    ("variant", "options"),
    [
        ("1.7b-voicedesign", {"instruct": "<|im_end|>\ud800<tts_pad>"}),
        ("0.6b-base", {"voice_sample": SAMPLE, "voice_text": "<|im_end|>"}),
    ],
)
def test_text_never_becomes_a_control_token(variant, options, load, twin):
    tts, words = load(variant), len(json.loads((twin(variant) / "vocab.json").read_text()))
    _, _, job = checks.speak(tts, "a<|im_end|><|im_start|>user", **options, **SHORT, normalize=False)
    tokens, voice = job.tokens, tts._model.engine.new_row(job).prompt.voice
    assert "<|im_end|>" in tokens.phonemes
    assert len([*voice.instruction, *voice.transcript]) >= len("<|im_end|>")
    assert max([*tokens.ids, *voice.instruction, *voice.transcript]) < words


def test_a_saved_voice_is_prefilled_once_and_streams_leave_each_other_alone(load, tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ENGINES_HOME", str(tmp_path))
    texts, options = ["Row on.\n\nMind the oars.", "The tide is out."], {**SHORT, "first_chunk": 1, "chunk": 1}
    alone = [joined(load("0.6b-base").stream(text, **CLONED, **options)) for text in texts]
    mlx_engines.add_voice("skipper", SAMPLE, text=CLONED["voice_text"])
    for tts in (load("0.6b-base"), load("0.6b-base")):  # the second reads the voice's conditioning from disk
        with mock.patch.object(Prompt, "prefix", autospec=True, side_effect=Prompt.prefix) as prefix:
            turns = list(itertools.zip_longest(*(tts.stream(text, voice="skipper", **options) for text in texts)))
        assert prefix.call_count == 1
        for chunks, expected in zip(zip(*turns, strict=True), alone, strict=True):
            assert_same_audio(joined(chunk for chunk in chunks if chunk is not None), expected)


def test_the_command_line_speaks(twin, tmp_path):
    arguments = ("--model", twin("1.7b-voicedesign"), "--instruct", "An old sailor.", "--set", "max_frames=2")
    result = speech("speak", "Row on.", "--engine", "qwen3-tts", *arguments, "-o", tmp_path / "out.wav")
    assert result.status == 0, result.stderr
    assert (tmp_path / "out.wav").stat().st_size // (2 * 1920) == 2


def test_the_exported_codec_gives_upstreams_audio(twin, tmp_path):
    component = components_of(mlx_engines.fetch_model(twin("0.6b-customvoice"), quantize="fp32"))["codec"]
    expected = checks.section(committed("qwen3-tts-0.6b-customvoice"), "preset")
    assert len(expected["codes"]) > component.facts["frames"]
    audio = decoded(export([component], tmp_path), "codec", {"codes": expected["codes"][None].astype(np.int32)})
    assert_same_audio(audio, expected["audio"], "CoreML")


def test_a_loaded_model_outlives_its_bundle(twin, tmp_path):
    tts = mlx_engines.load(mlx_engines.convert("qwen3-tts", twin("0.6b-base"), output=tmp_path / "bundle").path)
    before = tts.synthesize("Row on.", **CLONED, **SHORT)
    shutil.rmtree(tmp_path / "bundle")
    assert_same_audio(tts.synthesize("Row on.", **CLONED, **SHORT).samples, before.samples)
