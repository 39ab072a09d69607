"""Forced alignment of a known text."""

import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlx_engines import Audio, InputError, SpeechError, read_audio
from mlx_engines.transcription.aligning import align_words
from tests.models.whisper.cases import CLIPS, SENTENCES
from tests.models.whisper.checks import end_to_end
from tests.support.parity import committed

ONE, TWO, _ = map(read_audio, CLIPS)
RANDOM = np.random.default_rng(0)


def assert_in_order(times, count, duration):
    assert len(times) == count
    flat = [0, *np.ravel(times), duration]
    assert flat == sorted(flat)


def test_starts_are_near_wav2vec2s_across_a_long_pause(tiny):
    audio, expected = end_to_end(2, ONE, 40, TWO, 3), committed("wav2vec2-starts")
    words = " ".join(SENTENCES[:2]).split()
    times = tiny.align(audio, words, "en-US")
    assert_in_order(times, len(words), audio.duration)
    errors = np.abs(np.array(times)[:, 0] - np.r_[2 + expected["0"], 42 + ONE.duration + expected["1"]])
    assert np.median(errors) <= 0.08
    assert errors.max() < 0.3
    assert [times[4][1], times[-1][1]] == pytest.approx([2 + ONE.duration, audio.duration - 3], abs=0.3)


def test_noise_in_a_language_that_whisper_lacks(tiny):
    audio = Audio(RANDOM.uniform(-1, 1, 33_333).astype("f"), 22_050)
    words = ["你", "好。", "—", "", "three dollars", "<|endoftext|>", "\ud800", "ไทย"]
    assert_in_order(tiny.align(audio, words, "tlh"), len(words), audio.duration)


def test_bad_input_and_cancelling(tiny):
    assert tiny.align(ONE, []) == []
    for words in ("The ferry", [1], None):
        with pytest.raises(InputError, match="list of strings"):
            tiny.align(ONE, words)
    (cancel := threading.Event()).set()
    with pytest.raises(SpeechError, match="cancelled"):
        tiny.align(ONE, ["ferry"], cancel=cancel)


def as_bytes(text):
    return list(text.encode())


@pytest.mark.parametrize(("alphabet", "ticks"), [("abcdefghij", 3), ("abcdefghij", 8), ("一二三四五六七八九十", 9)])
def test_windows_join_whether_the_text_or_the_audio_fills_them_first(alphabet, ticks):
    """Each tick of this audio holds the number of its character, which the decoder's stand-in attends to."""
    size = 3 if alphabet.isascii() else 1
    words = ["".join(RANDOM.choice(list(alphabet), size)) for _ in range(500)]
    text = "".join(f" {word}" if alphabet.isascii() else word for word in words)
    samples = np.tile([1.0, -1.0], (len(text) * ticks, 160))
    samples[:, 0] += np.arange(len(samples)) // ticks * 1e-4
    windows = []

    def attend(window, tokens):
        spoken = np.round((window[::320] - 1) * 1e4)
        given = bytes(tokens).decode()
        assert text.startswith(given, int(spoken[0]))
        windows.append(len(tokens))
        rows = [place for place, letter in enumerate(given + " ") for _ in letter.encode()]
        return (spoken == spoken[0] + np.array(rows)[:, None]) / ticks

    times = align_words(samples.ravel(), words, as_bytes, attend, 444)
    edges = np.linspace(0, len(samples) / 50, len(words) + 1)
    np.testing.assert_allclose(times, np.stack([edges[:-1], edges[1:]], axis=1), atol=1e-9)
    assert max(windows) <= 444
    assert 3 < len(windows) < 15


@settings(max_examples=40, deadline=None)
@given(
    st.lists(st.sampled_from(["a", "word", "", "…", "好", "long" * 40]), max_size=30),
    st.lists(st.tuples(st.sampled_from([0, 1e-3, 1]), st.sampled_from([1, 319, 3000, 100_000, 490_000])), max_size=4),
    st.sampled_from([0, 1, 30]),
)
def test_any_audio_and_any_attention_give_times_in_order(words, stretches, sharpness):
    random = np.random.default_rng(0)
    samples = np.concatenate([[], *(level * random.standard_normal(count) for level, count in stretches)])

    def attend(window, tokens):
        return random.random((len(tokens) + 1, len(window) // 320)) ** sharpness * bool(sharpness)

    assert_in_order(align_words(samples, words, as_bytes, attend, 100), len(words), len(samples) / 16_000)
