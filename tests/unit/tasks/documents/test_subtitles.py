import io

import av
import pytest

from mlx_engines import InputError
from mlx_engines.transcription.subtitles import Cue, render
from tests.unit.tasks.documents.files import read

SRT = "1\n00:00:01,000 --> 00:00:02,500\nCafé is\nopen.\n\n2\n01:00:03,050 --> 01:00:04,000\n42\n"
CUES = [(1, 2.5, "Café is open."), (3603.05, 3604, "42")]
VTT = """WEBVTT - a title
Kind: captions

STYLE
::cue { color: red }

NOTE
Said at 00:00:01.000 and 00:00:02.000

opening
00:01.000 --> 00:02.500 align:start line:0%
<v.loud Ann>Café <00:01.500><c.red>is</c></v>
open.

NOTE not this

the end
01:00:03.050 --> 01:00:04.000
42
"""


def cues(data, format="srt"):
    return [(cue.start, cue.end, cue.text) for cue in read(data, format).cues]


@pytest.mark.filterwarnings("ignore:.*is read as cp1252")
@pytest.mark.parametrize(
    "saved",
    [
        SRT.replace("\n", "\r\n").encode("utf-8-sig"),
        SRT.replace("\n", "\r\n").encode("utf-16"),
        SRT.replace("\n", "\r").encode("cp1252"),
        SRT.replace("\n", "\r\r\n"),
        SRT.replace("\n", "\n\n"),
        SRT.replace("\n\n", "\n").rstrip(),
        SRT.replace("\n", " \t\n").replace(",", "."),
        SRT.replace("1\n0", "0").replace("\n2\n", "\n"),
        SRT.replace("00:00:02,500", "0:0:2,5  X1:40 X2:600 Y1:20 Y2:50").replace(" --> ", "-->"),
        SRT.replace("Café", '{\\an8}- <I><font color="#fff">Caf&eacute;</font></I>').replace("42", "♪ 42 ♪"),
        "\n\ufeff".join(reversed(SRT.split("\n\n"))),
        f"{SRT}\n3\n00:00:09,000 --> 00:00:10,000\n\n{SRT}",
        VTT,
    ],
    ids=lambda _: "",
)
def test_cues_as_people_save_them(saved):
    assert cues(saved) == CUES


@pytest.mark.parametrize(("text", "format"), [(SRT, "srt"), (VTT, "webvtt")])
def test_the_times_are_ffmpegs(text, format):
    with av.open(io.BytesIO(text.encode()), format=format) as file:
        theirs = [(each.pts / 1000, (each.pts + each.duration) / 1000) for each in file.demux() if each.size]
    assert [cue[:2] for cue in cues(text)] == theirs


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_our_own_subtitles_read_back_as_text(format):
    written = [Cue(1, 2, "If a <b> c & d --> e &amp;"), Cue(3, 4, "-5 at 10:30, x < y > z")]
    assert cues("".join(render(written, format)), format) == written


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SRT.replace("01:00:03,050", "01:00:O3,050"), "line 7 .* no times"),
        (SRT.replace("01:00:03,050", "01:00:63,050"), "line 7 .* no times"),
        (SRT.replace("03,050 -->", "03,050"), "line 7 .* no times"),
        (SRT.replace("01:00:04", "01:00:02"), "line 7 .* ends before it starts"),
        ("Only prose.", "no cues"),
        ("1\n00:00:01,000 --> 00:00:02,000\n♪\n", "nothing to speak"),
    ],
    ids=lambda _: "",
)
def test_what_would_lose_or_misplace_a_cue_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        cues(text)
