import threading
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlx_engines
from mlx_engines import Audio, InputError, SpeechError, SpeechWarning, Transcript, read_audio
from mlx_engines.models.whisper.tokens import Reading, loop_at_end
from mlx_engines.tasks.scoring import score
from mlx_engines.transcription.silence import sounding
from mlx_engines.transcription.transcript import Segment
from tests.models.whisper.cases import CLIPS, SENTENCES
from tests.models.whisper.checks import end_to_end

ONE, TWO, SPANISH = map(read_audio, CLIPS)
TIME = 50364  # the timestamp of 0 s; each later token adds 20 ms
NOISE = np.random.default_rng(0).standard_normal(40 * 16_000)


def scripted(recognizer, *readings):
    """The decoder gives these in turn. The mock records the windows."""
    return mock.patch.object(recognizer._model.engine, "read", side_effect=[iter([reading]) for reading in readings])


def babble(seconds):
    """Loud and soft by turns, as speech is."""
    count = seconds * 16_000
    return Audio((NOISE[:count] * np.where(np.arange(count) // 3200 % 2, 0.03, 0.1)).astype("f"), 16_000)


def test_the_language_is_detected(tiny):
    transcript = tiny.transcribe(CLIPS[2])
    assert transcript.language == "es"
    assert transcript.text.startswith("Buenos días")


def test_speech_across_a_window_and_after_long_silence_is_kept_and_timed(tiny):
    audio = end_to_end(70, ONE, 25.6, TWO, 45)  # the second clip lies across the first window's end
    transcript = tiny.transcribe(audio, language="en-GB")
    assert score(" ".join(SENTENCES[:2]), transcript.text, "en").errors <= 1  # "fairy"
    assert transcript.duration == audio.duration
    first, second, last = (transcript.segments[index] for index in (0, 1, -1))
    starts = [70, 70 + ONE.duration + 25.6]
    expected = [starts[0], starts[0] + ONE.duration, starts[1], starts[1] + TWO.duration]
    assert [first.start, first.end, second.start, last.end] == pytest.approx(expected, abs=0.4)


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(0),
        np.zeros(1),
        np.zeros(len(NOISE)),
        np.full(len(NOISE), 0.3),
        NOISE * 1e-5,
        np.arange(len(NOISE)) % 50_000 == 900,
        NOISE[:-777] * 0.1,
        np.convolve(NOISE, np.ones(8) / 80),
        0.3 * np.sin(np.arange(len(NOISE) - 777) * 2 * np.pi * 50 / 16_000) + NOISE[777:] * 1e-3,
    ],
    ids=["empty", "one sample", "zeros", "offset", "dither", "clicks", "hiss", "rumble", "hum"],
)
def test_silence_and_steady_noise_never_reach_the_model(tiny, samples):
    with scripted(tiny):
        transcript = tiny.transcribe(Audio(samples.astype("f"), 16_000))
    assert (transcript.text, transcript.language) == ("", None)


def test_faint_or_noisy_speech_is_not_taken_for_silence():
    assert sounding(TWO.samples / 100).mean() > 0.5
    assert sounding((TWO.samples + NOISE[: len(TWO.samples)] * TWO.samples.std()).astype("f")).all()


def test_text_that_the_model_doubts_is_dropped(tiny):
    tokens = [TIME, 1044, 291, TIME + 100]
    for log_probability, text in ((-8, ""), (-1, "Thank you")):
        with scripted(tiny, Reading("en", tokens, log_probability, no_speech=0.9, complete=True)):
            assert tiny.transcribe(babble(2)).text == text


def test_loops_are_told_from_repetition():
    assert loop_at_end([TIME] + [7] * 47) == 0
    assert loop_at_end([TIME] + [7] * 48) == 46
    assert loop_at_end([TIME, 1] + list(range(10, 20)) * 6) == 40
    assert loop_at_end([token for second in range(30) for token in (TIME + second, 1, 2, TIME + second + 1)]) == 0


def test_a_stuck_decoder_gets_less_audio_and_then_a_warning(tiny):
    stuck, done = Reading("en", [TIME, 572, 572]), Reading("en", [TIME, 2086, TIME + 200], complete=True)
    with scripted(tiny, stuck, stuck, done) as read, pytest.warns(SpeechWarning, match="stuck at 0 s"):
        segments = tiny.transcribe(babble(10)).segments
    assert [len(call.args[0]) / 16_000 for call in read.call_args_list] == [10, 5, 5]
    assert [(s.start, s.end, s.text) for s in segments] == [(0, 5, "no no"), (5, 9, "yes")]


def test_a_looping_decoder_is_stopped(tiny, monkeypatch):
    rules = tiny._model.engine.rules
    monkeypatch.setattr(rules, "next", lambda logits, *_: mx.where(rules.ids == 572, logits, -mx.inf))
    with pytest.warns(SpeechWarning, match="stuck"):
        assert tiny.transcribe(ONE, temperature=0).text == "no no"


def test_a_stream_reads_little_more_than_a_window_ahead(tiny):
    taken = []

    def endless():
        while True:
            taken.append(1)
            yield babble(1)

    with scripted(tiny, Reading("en", [TIME, 2086, TIME + 200], complete=True)):
        assert next(tiny.stream(endless())).text == "yes"
    assert len(taken) == 31


def test_cancelling_stops_within_a_step(tiny):
    cancel, steps = threading.Event(), []

    def read(*_):
        for step in range(100):
            steps.append(step)
            if step == 3:
                cancel.set()
            yield [Reading("en")]

    with mock.patch.object(tiny._model.engine, "read", read), pytest.raises(SpeechError, match="cancelled"):
        tiny.transcribe(ONE, cancel=cancel)
    assert len(steps) == 4


@pytest.mark.parametrize(
    ("audio", "options", "words"),
    [
        (ONE, {"language": "klingon"}, "no language 'klingon'"),
        (TWO, {"max_seconds": 2}, "limit of 2 s"),
        (CLIPS[1], {"max_seconds": 2}, "limit of 2 s"),
        (b"RIFF", {}, "not bytes"),
        (ONE.samples, {}, "wrap samples"),
        (Audio(np.full(9, np.nan, "f"), 16_000), {}, "NaN"),
    ],
)
def test_bad_input(tiny, audio, options, words):
    with pytest.raises(InputError, match=words):
        tiny.transcribe(audio, **options)


def test_whisper_does_not_speak_and_piper_does_not_listen():
    with pytest.raises(InputError, match="does not speak"):
        mlx_engines.load("whisper-tiny")
    with pytest.raises(InputError, match="not for whisper"):
        mlx_engines.load_recognizer("en_US-ljspeech-medium")


def test_segments_join_as_their_script_does():
    segments = tuple(Segment(0, 1, text, "zh", (), 0, 0) for text in ("你好。", "再见", "OK.", "Bye."))
    assert Transcript(segments, "zh", 1).text == "你好。再见 OK. Bye."
