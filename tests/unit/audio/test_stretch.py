"""Another speed at the same pitch."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from mlx_engines import Audio
from mlx_engines.audio.stretch import stretch, stretch_blocks
from mlx_engines.options import Speed
from tests.support.parity import assert_same_audio, joined

TEXT = "We all know where the yellow moon will rise."
SPEEDS = [0.25, 0.4, 0.8, 1.01, 1.5, 3, 4]


@pytest.fixture(scope="module")
def speech(piper):
    return piper.synthesize(TEXT, seed=1, timings=True)


def pitches(audio, places):
    """By autocorrelation, at shares of its length."""
    rate, size = audio.sample_rate, audio.sample_rate // 25
    starts = (places * len(audio.samples)).astype(int)
    frames = np.pad(audio.samples, size // 2 + 1)[starts[:, None] + np.arange(size)]
    likeness = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * size)) ** 2)
    return rate / (likeness[:, rate // 400 : rate // 70].argmax(1) + rate // 400)


def change_of_pitch(audio, speech):
    loud = np.flatnonzero(np.abs(speech.samples) > 2 * speech.samples.std())[::20] / len(speech.samples)
    return np.median(pitches(audio, loud) / pitches(speech, loud))


@pytest.mark.parametrize("speed", SPEEDS)
def test_speech_keeps_its_pitch_and_level_and_takes_the_time_asked(speech, speed):
    stretched = stretch(speech, speed)
    assert len(stretched.samples) == round(len(speech.samples) / speed)
    assert change_of_pitch(stretched, speech) == pytest.approx(1, abs=0.05)
    assert stretched.samples.std() == pytest.approx(speech.samples.std(), rel=0.15)
    assert change_of_pitch(replace(speech, sample_rate=speech.sample_rate * 5 // 4), speech) > 1.2


@pytest.mark.parametrize("speed", SPEEDS)
def test_blocks_of_any_size_give_the_same_samples(speech, speed):
    cuts = np.sort(np.random.default_rng(0).integers(len(speech.samples), size=200))
    blocks = [Audio(own, speech.sample_rate) for own in np.split(speech.samples, [0, 1, 2, *cuts])]
    assert np.array_equal(joined(stretch_blocks(blocks, speed)), stretch(speech, speed).samples)


@pytest.mark.parametrize("speed", SPEEDS)
@pytest.mark.parametrize("length", [0, 1, 700, 20_000])
def test_the_end_of_a_sound_is_kept_however_short(speed, length):
    samples = np.zeros(length, np.float32)
    samples[-2000:] = np.sin(np.arange(min(length, 2000)) / 10)
    stretched = stretch(Audio(samples, 24_000), speed).samples
    assert len(stretched) == round(length / speed)
    assert length < 700 or np.abs(stretched[-round(2000 / speed) :]).max() > 0.5


def test_a_stretched_stream_is_the_whole_and_its_words_follow(piper, speech):
    options = {"seed": 1, "timings": True, "speed": 1.5, "sample_rate": 16_000}
    with mock.patch.object(Speed, "nearest_own", return_value=1):
        whole, chunks = piper.synthesize(TEXT, **options), list(piper.stream(TEXT, **options, first_chunk=1, chunk=9))
    assert_same_audio(joined(chunks), whole.samples)
    assert whole.duration == pytest.approx(speech.duration / 1.5, abs=1e-3)
    expected = [time / 1.5 for word in speech.words for time in (word.start, word.end)]
    for words in (whole.words, [word for chunk in chunks for word in chunk.words]):
        assert [time for word in words for time in (word.start, word.end)] == pytest.approx(expected, abs=1e-3)
