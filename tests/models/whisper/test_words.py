"""Word times against transformers', and where tokens make words."""

import json
from dataclasses import replace

import numpy as np
import pytest

from mlx_engines.dsp.alignment import warped_starts
from mlx_engines.transcription.words import timed_words
from tests.models.whisper.cases import CLIPS, score_matrices
from tests.models.whisper.checks import checkpoint, word_time_errors
from tests.support.parity import committed

EXPECTED = committed("whisper-words")


def errors(recognizer, number):
    return word_time_errors(recognizer, CLIPS[number], EXPECTED[f"words.{number}"], EXPECTED[f"times.{number}"])


@pytest.mark.parametrize("number", [1, 2])
def test_word_times(tiny, number):
    assert errors(tiny, number).max() <= 0.04


def test_other_heads_are_caught(tiny, monkeypatch):
    engine = tiny._model.engine
    monkeypatch.setattr(engine, "config", replace(engine.config, alignment_heads=[(1, 0)]))
    assert errors(tiny, 0).max() > 0.04


def test_a_bundle_that_lists_no_heads_gets_the_published_ones_or_else_the_upper_half(tiny):
    listed = json.loads((checkpoint("whisper-tiny") / "generation_config.json").read_bytes())["alignment_heads"]
    older = replace(tiny._config, alignment_heads=None)
    assert older.heads_that_align(4) == [*map(tuple, listed)]
    assert older.heads_that_align(2) == [(1, head) for head in range(6)]


def test_time_warping():
    for number, scores in enumerate(score_matrices()):
        np.testing.assert_array_equal(warped_starts(scores), EXPECTED[f"warped.{number}"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (' It\'s $3.50, a "well-known" price.', ["It's", "$3.50,", "a", '"well-known"', "price."]),
        (" ¿Qué? - Sí.", ["¿Qué?", "- Sí."]),
        (" « Oui » dit-il !", ["« Oui »", "dit-il !"]),
        ("「鬱」,用iPhone。", ["「鬱」,", "用", "iPhone。"]),
        (" 안녕하세요 여러분", ["안녕하세요", "여러분"]),
    ],
)
def test_words_are_whole_and_keep_their_punctuation(tiny, text, words):
    tokens = tiny._subwords.ids(text)
    found = timed_words(tokens, range(len(tokens) + 1), tiny._subwords)
    assert [word.text for word in found] == words
    assert [tiny._subwords.text(tokens[word.start : word.end]).strip() for word in found] == words
