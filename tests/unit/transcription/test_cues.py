import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlx_engines import CueLimits, InputError, Transcript, Word
from mlx_engines.transcription.cues import cut_cue
from mlx_engines.transcription.subtitles import Cue
from mlx_engines.transcription.transcript import Segment

BROADCAST = CueLimits.broadcast()


def cut(text, limits=BROADCAST, pace=0.25, pattern=r"\S+"):
    words = [Word(word, n * pace, (n + 0.8) * pace) for n, word in enumerate(re.findall(pattern, text))]
    return cut_cue(Cue(0, len(words) * pace, text), words, limits)


def shown(text, *arguments, **options):
    return [cue.text for cue in cut(text, *arguments, **options)]


def test_the_broadcast_limits():
    assert (BROADCAST.line_length, BROADCAST.lines, BROADCAST.seconds) == (42, 2, 7)


def test_a_cue_within_the_limits_is_left_alone():
    assert cut("We sold it. Nobody had played it for years") == [
        (0, 2.25, "We sold it. Nobody had played it for years")
    ]


def test_cues_are_cut_at_word_times_after_sentences_and_lines_after_clauses():
    text = (
        "Turn left at the church, then follow the canal for two miles. Bring a warm coat, because the nights are cold."
    )
    assert cut(text) == [
        (0, pytest.approx(11.8 * 0.25), "Turn left at the church,\nthen follow the canal for two miles."),
        (3, 5.25, "Bring a warm coat,\nbecause the nights are cold."),
    ]


def test_an_article_or_a_title_stays_with_its_noun():
    assert shown("Seven geese waddled through the very muddy farmyard") == [
        "Seven geese waddled through\nthe very muddy farmyard"
    ]
    assert "Dr. Watson" in shown("Yesterday evening saw Dr. Watson leaving town again")[0]


def test_a_pause_is_a_good_place():
    words = [Word(text, n + (n > 1) / 2, n + 1 + (n > 1) / 2) for n, text in enumerate("abcdef"[::-1])]
    cues = cut_cue(Cue(0, 6.5, "f e d c b a"), words, CueLimits(seconds=5))
    assert cues == [(0, 2, "f e"), (2.5, 6.5, "d c b a")]


def test_each_limit_works_alone():
    text = "one two six ten one two six ten"
    assert shown(text, CueLimits(seconds=1)) == ["one two six ten"] * 2
    assert shown(text, CueLimits(line_length=8)) == ["one two\nsix ten\none two\nsix ten"]


def test_text_without_spaces_gets_none():
    text = "今天天气很好，我们一起去公园散步吧。明天可能会下雨。"
    assert shown(text, CueLimits(12, 2), pattern=r"\w\W?") == [f"{text[:7]}\n{text[7:18]}", text[18:]]


@given(
    st.lists(st.tuples(st.sampled_from(["a", "the", "end.", "so,", "好", "x" * 25, "3 kg", "—"]), st.floats(0, 9))),
    st.sampled_from([" ", "\n\n", "", " * "]),
    st.sampled_from([CueLimits(1, 1), CueLimits(10, 2, 3), CueLimits(seconds=0.5), BROADCAST]),
    st.sampled_from([-2, 0, 2]),
)
def test_all_text_is_shown_in_order_within_the_limits(spoken, between, limits, lag):
    text, edges = between.join(word for word, _ in spoken), [0, *itertools.accumulate(time for _, time in spoken)]
    words = [Word(word, edges[n] + lag, edges[n + 1] + lag) for n, (word, _) in enumerate(spoken)]
    cues = cut_cue(Cue(0, edges[-1], text), words, limits)
    assert "".join("".join(cue.text for cue in cues).split()) == "".join(text.split())
    times = [0, *(time for cue in cues for time in cue[:2]), edges[-1]]
    assert times == sorted(times)
    for cue in cues:
        lines = cue.text.split("\n")
        assert all(0 < len(line) <= (limits.line_length or len(text)) for line in lines)
        assert len(lines) <= (limits.lines or 1)
        assert cue.end - cue.start <= (limits.seconds or edges[-1]) + 1e-9


@pytest.mark.parametrize(
    "limits", [{"line_length": 0}, {"line_length": 4.5}, {"lines": 2}, {"seconds": 0}, {"seconds": float("nan")}]
)
def test_impossible_limits_are_refused(limits):
    with pytest.raises(InputError, match="subtitle's limit"):
        CueLimits(**limits)


def test_limits_need_subtitles_and_words():
    transcript = Transcript((Segment(0, 1, "Yes.", "en", (), 0, 0),), "en", 1)
    for format, limits, cause in (
        ("srt", BROADCAST, "word_timestamps"),
        ("json", BROADCAST, "not json"),
        ("srt", 42, "int"),
    ):
        with pytest.raises(InputError, match=cause):
            transcript.render(format, limits)
