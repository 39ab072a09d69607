"""Word times from the decoder's attention."""

import itertools
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

from tests.models.magpie.cases import TEXT

HOP = 1024
pytestmark = pytest.mark.filterwarnings("ignore:a sentence was cut off")


@pytest.fixture(autouse=True)
def no_whisper(monkeypatch):
    monkeypatch.delattr("mlx_engines.transcription.recognizer.load_recognizer")


@pytest.mark.parametrize(("variant", "stack", "prior", "end"), [("v2602", 1, True, 14), ("v2607", 2, False, 13)])
def test_words_lie_where_the_attention_was_and_come_as_they_are_spoken(exact, variant, stack, prior, end):
    """French is read a byte at a time, and this attention stays on each for two steps.

    The window stops at the last letter. v2607's leaves it after four steps, and v2602's would after eight.
    """
    tts, text, steps = exact(variant), "Il va au bal.", itertools.count()
    network, step = tts._model.network, tts._model.network.step

    def attending(*arguments):
        output = step(*arguments)
        on_token = mx.arange(output.alignment.shape[1]) == next(steps) // 2
        return output._replace(alignment=mx.broadcast_to(on_token.astype(mx.float32), output.alignment.shape))

    frames = {"min_frames": 28 * stack, "max_frames": 28 * stack, "first_chunk": 4, "chunk": 4}
    with mock.patch.object(network, "step", side_effect=attending) as taken:
        chunks = tts.stream(text, language="fr", timings=True, attention_prior=prior, seed=1, **frames)
        first = next(chunks)
        assert [word.text for word in first.words] == ["Il"]
        assert taken.call_count <= 14  # of 28
        words = [*first.words, *(word for chunk in chunks for word in chunk.words)]
    assert [word.text for word in words] == text.split()
    in_bytes = np.array([(word.start, word.end) for word in words]) * tts.sample_rate / (2 * stack * HOP)
    np.testing.assert_allclose(in_bytes, [(0, 2), (3, 5), (6, 8), (9, end)], atol=0.02)


@pytest.mark.parametrize("prior", [True, False])
def test_timings_do_not_change_the_speech(exact, prior):
    options = {"seed": 1, "max_frames": 10, "min_frames": 10, "attention_prior": prior}
    timed, plain = (exact().synthesize(TEXT, timings=timings, **options) for timings in (True, False))
    np.testing.assert_array_equal(timed.samples, plain.samples)
    times = [0, *(time for word in timed.words for time in (word.start, word.end))]
    assert [word.text for word in timed.words] == TEXT.split()
    assert times == sorted(times)
    assert times[-1] == pytest.approx(timed.duration, abs=1e-3)
