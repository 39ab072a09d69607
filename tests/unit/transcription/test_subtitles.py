import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlx_engines import InputError
from mlx_engines.transcription.subtitles import Cue, Subtitles, render

CUES = [Cue(0, 1.5, "One\n\n two "), Cue(2, 3, " \n"), Cue(3599.9996, 3600, "Salt & 3 < 4")]


def test_srt():
    expected = "1\n00:00:00,000 --> 00:00:01,500\nOne\ntwo\n\n2\n01:00:00,000 --> 01:00:00,001\nSalt & 3 < 4\n\n"
    assert "".join(render(CUES, "srt")) == expected


def test_vtt():
    assert "".join(render(CUES, "vtt")) == (
        "WEBVTT\n\n00:00:00.000 --> 00:00:01.500\nOne\ntwo\n\n01:00:00.000 --> 01:00:00.001\nSalt &amp; 3 &lt; 4\n\n"
    )


@given(st.lists(st.sampled_from(["-->", "-", "<b>", "&", "&lt;", "\n", "\r", "\u2028", " ", "1", "{\\an8}", "\\N"])))
def test_text_stays_text(pieces):
    text = "a" + "".join(pieces)
    for format, shown in (("vtt", html.unescape), ("srt", lambda body: body.replace("\u2060", ""))):
        body = Subtitles(format).cue(0, 1, text).partition("000 --> ")[2].partition("\n")[2].removesuffix("\n\n")
        assert shown(body).split() == text.split()
        assert all(body.splitlines())
        assert "-->" not in body
        assert not any(markup in body for markup in (["<"] if format == "vtt" else ["<b>", "{\\", "\\N", "&lt;"]))


@pytest.mark.parametrize(("start", "end"), [(-1, 1), (2, 1), (0, float("nan")), (0, float("inf"))])
def test_impossible_times_are_refused(start, end):
    with pytest.raises(InputError):
        Subtitles("srt").cue(start, end, "a")
