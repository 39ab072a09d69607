"""Speaking through the public interface."""

from dataclasses import replace
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
import soundfile

import mlx_engines
from mlx_engines import Audio, InputError, SpeechWarning
from mlx_engines.g2p.models.gpt_sovits import GptSovitsTokenizer
from mlx_engines.models.gpt_sovits.config import Options
from mlx_engines.models.gpt_sovits.polyphones import Polyphones
from mlx_engines.models.gpt_sovits.tokens import GptDecoding
from mlx_engines.nn.streaming import Carry
from tests.models.gpt_sovits import cases
from tests.models.gpt_sovits.comparison import CLIP, OTHER_CLIP, VOICE, given_phones, speak, written
from tests.support.commands import speech
from tests.support.loop import scripted
from tests.support.packages import components_of, decoded, export
from tests.support.parity import assert_same_audio, joined


def writing(tokens):
    """The GPT's stand-in, for speech longer than a twin's."""
    return scripted(GptDecoding, tokens)


@pytest.mark.parametrize(("variant", "hop"), [("v2ProPlus", 1280), ("v4", 1920), ("v5turbo", 1920)])
@pytest.mark.parametrize(("first", "later"), [(1, 3), (7, 19)])
def test_streamed_equals_whole(variant, hop, first, later, models):
    tts, options = models(variant), VOICE | {"seed": 3} | ({} if "v2" in variant else {"steps": 2})
    length = 34 if "v2" in variant else 11  # longer than the decoder's look-ahead
    with given_phones(), writing(cases.tokens(0, length).tolist()):
        whole = tts.synthesize("Text.", **options).samples
        chunks = list(tts.stream("Text.", first_chunk=first, chunk=later, **options))
    assert len(chunks) > 1
    assert len(whole) == length * hop
    assert_same_audio(joined(chunks), whole)


def test_a_stream_runs_across_windows_and_starts_after_the_first(models, monkeypatch):
    tts, options = models("v5turbo"), VOICE | {"seed": 3, "steps": 1}
    decoder = tts._model.network.decoder
    monkeypatch.setattr(decoder, "config", replace(decoder.config, fresh=35))
    with (
        given_phones(),
        writing(cases.tokens(0, 27).tolist()),
        mock.patch.object(decoder, "solve", wraps=decoder.solve) as spy,
    ):
        whole = tts.synthesize("Text.", **options).samples
        assert (len(whole), spy.call_count) == (27 * 1920, 4)
        stream = tts.stream("Text.", first_chunk=4, chunk=9, **options)
        first = next(stream)
        assert spy.call_count == 5
        assert_same_audio(joined([first, *stream]), whole)


@pytest.mark.parametrize(
    ("variant", "change"),
    [
        ("v2", {"voice_sample": OTHER_CLIP}),
        ("v2", {"voice_text": None}),
        ("v2", {"voice_sample": [CLIP, OTHER_CLIP], "voice_text": ["The words of the clip.", None]}),
        ("v2", {"repetition_penalty": 1}),
        ("v5turbo", {"voice_sample": OTHER_CLIP}),
    ],
)
def test_the_audio_responds_to(variant, change, models):
    assert np.abs(speak(models(variant), **change) - speak(models(variant))).max() > 0.003


def test_speech_that_never_ends_is_cut_off_and_reported(models):
    with writing(range(1000)), pytest.warns(SpeechWarning, match="cut off at 7 s"):
        assert len(speak(models("v2"))) == (75 + 12 * 9) * 1280


@pytest.mark.parametrize(("end", "seen", "length"), [(5.1, False, 11), (4.9, False, None), (4.9, True, 11)])
def test_speech_ends_once_the_end_is_likeliest_after_the_penalty(end, seen, length, models):
    engine = models("v2")._model.engine
    # Token 0 is never drawn before the end may be, and a high temperature makes any one draw unlikely.
    logits = mx.array([5.0, *[4.0] * 1023, end])
    with mock.patch.object(engine.model.gpt, "head", return_value=logits[None]):
        prompt = mx.array([3]), mx.zeros((1, 32)), mx.array([0 if seen else 1])
        tokens = written(engine, prompt, Options(temperature=10, top_k=0), 20)
    assert len(tokens) == (length or 20)


def test_mixed_text_is_spoken_from_the_command_line(twins, tmp_path):
    CLIP.save(tmp_path / "clip.wav")
    voice = ["--voice-sample", tmp_path / "clip.wav", "--voice-text", "银行还在 3 楼"]
    text = ["请把 USB 线插到 laptop 上。", "--language", "zh", "-o", tmp_path / "out.wav"]
    result = speech("speak", *text, "--model", twins("v2Pro"), "--quantize", "fp32", *voice)
    assert (result.status, result.stderr) == (0, "")
    samples, rate = soundfile.read(tmp_path / "out.wav")
    assert (len(samples), rate) == (11 * 1280, 32_000)
    assert samples.std() > 5e-3


def test_phonemizing_alone_asks_g2pw_as_speaking_does(twins, models):
    text, network = "银行还在长大。", models("v2")._model.engine
    assert models("v2")._tokenizer is network.tokenizer
    with mock.patch.object(Polyphones, "scores", autospec=True, side_effect=Polyphones.scores) as spy:
        (alone,) = mlx_engines.phonemize(text, model=twins("v2"), quantize="fp32", language="zh")
    assert spy.called
    assert alone.ids == network.tokenizer.encode([text], "zh").ids


def test_a_transcript_is_read_once_in_each_language(models):
    tts, options = models("v2"), {"voice_sample": CLIP, "voice_text": "今天天气很好", "prephonemized": True, "seed": 1}
    real = GptSovitsTokenizer.encode_transcript
    with mock.patch.object(GptSovitsTokenizer, "encode_transcript", autospec=True, side_effect=real) as spy:
        for language in (None, None, "zh"):
            tts.synthesize("HH AH0 L OW1 .", voice_language=language, **options)
    assert [call.args[2] for call in spy.call_args_list] == [None, "zh"]


def test_a_clip_at_an_odd_rate_is_taken(models):
    assert len(speak(models("v2"), voice_sample=Audio(CLIP.samples, 44_101))) == 11 * 1280


@pytest.mark.parametrize(
    ("variant", "options", "message"),
    [
        ("v2", {"voice_sample": None, "voice_text": None}, "no built-in voice.*--voice-sample"),
        ("v2", {"voice_sample": Audio(CLIP.samples[: 2 * cases.RATE], cases.RATE)}, "2.0 s .* 3 to 10 s"),
        ("v4", {"voice_sample": Audio(np.tile(CLIP.samples, 4), cases.RATE)}, "12.2 s .* 3 to 10 s"),
        ("v4", {"voice_sample": [CLIP, CLIP], "voice_text": None}, "at most 1"),
        ("v2", {"steps": 4}, "v2 cannot honour steps; versions that can: v3, v4, v5dev, v5turbo"),
        ("v1", {"language": "ko"}, "ko.*en, zh, ja"),
        ("v1", {"voice_language": "yue"}, "does not speak 'yue'"),
        ("v4", {"guidance": 1}, "v4 cannot honour guidance"),
        ("v4", {"noise_scale": 1}, "v4 cannot honour noise_scale"),
        ("v2", {"voice_text": None, "voice_language": "ja"}, "transcript"),
        ("v2", {"voice_text": "Слова клипа"}, "none of the transcript"),
    ],
)
def test_what_cannot_be_honoured_is_refused(variant, options, message, models):
    with pytest.raises(InputError, match=message):
        models(variant).synthesize("HH AH0 L OW1 .", prephonemized=True, **VOICE | options)


@pytest.mark.parametrize("variant", ["v2ProPlus", "v5turbo", pytest.param("v3", marks=pytest.mark.optional)])
def test_the_exported_vocoder_gives_the_same_audio(variant, models, tmp_path):
    tts = models(variant)
    (component,) = components_of(tts._bundle.path).values()
    name, *fixed = (name for name in component.inputs if name != "count")
    frames = cases.values(0, 1, 45, component.inputs[name].shape[2])
    voice = {name: cases.values(1, *component.inputs[name].shape) for name in fixed}
    ours = tts._model.network.decoder.vocoder(mx.array(frames), Carry(final=True), *map(mx.array, voice.values()))
    assert_same_audio(decoded(export([component], tmp_path), "vocoder", {name: frames}, voice), ours[0], variant)
