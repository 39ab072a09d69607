import json
import re
from unittest import mock

import numpy as np
import pytest
import soundfile

import mlx_engines
from mlx_engines import Audio, CueLimits
from tests.models.whisper.cases import CLIPS
from tests.support.commands import speech
from tests.support.parity import committed

TINY = ("--model", "whisper-tiny")


def test_json_from_stdin():
    transcript = json.loads(
        speech("transcribe", "-", *TINY, "--json", "--word-timestamps", stdin=CLIPS[0].read_bytes()).stdout
    )
    assert transcript["language"] == "en"
    assert transcript["text"].endswith("leaves at noon.")
    assert transcript["segments"][0]["end"] <= transcript["duration"]
    words = transcript["segments"][0]["words"]
    assert [word.pop("text") for word in words] == transcript["text"].split()
    assert [[word["start"], word["end"]] for word in words] == pytest.approx(
        committed("whisper-words")["times.0"], abs=0.04
    )


def test_flags_reach_the_library():
    flags = "--task translate --prompt Zoë --carry-prompt --temperature 0 --temperature 0.5 --broadcast --cue-lines 1"
    with mock.patch.object(mlx_engines, "transcribe") as transcribe:
        speech("transcribe", "in.wav", *flags.split())
        speech("transcribe", "in.wav")
    names = ("task", "prompt", "carry_prompt", "temperature", "cue_limits")
    assert [[call.kwargs[name] for name in names] for call in transcribe.call_args_list] == [
        ["translate", "Zoë", True, (0, 0.5), CueLimits(42, 1, 7)],
        ["transcribe", None, False, None, None],
    ]


def test_subtitles_are_cut_at_word_times():
    limits = ("--cue-line-length", "16", "--cue-lines", "1")
    lines = speech("transcribe", CLIPS[0], *TINY, "--format", "vtt", *limits).stdout.splitlines()
    assert (len(lines[3]), lines[6]) == (16, "at noon.")
    assert float(lines[5][6:12]) == pytest.approx(committed("whisper-words")["times.0"][3, 0], abs=0.04)


def test_the_extension_picks_the_format(tmp_path):
    assert speech("transcribe", CLIPS[0], *TINY, "-o", tmp_path / "out.SRT").stdout == ""
    assert re.fullmatch(
        r"1\n00:00:00,000 --> 00:00:01,\d{3}\nThe \w+ leaves at noon\.\n\n", (tmp_path / "out.SRT").read_text()
    )


def test_silence_gives_no_text(tmp_path):
    Audio(np.zeros(44_100, "f"), 44_100).save(tmp_path / "in.wav")
    result = speech("transcribe", tmp_path / "in.wav", *TINY)
    assert (result.stdout, result.stderr) == ("", "speech: warning: no speech was heard\n")
    assert speech("transcribe", tmp_path / "in.wav", *TINY, "--format", "vtt").stdout == "WEBVTT\n\n"


def test_refusals_leave_the_output_alone(tmp_path):
    kept = tmp_path / "kept.txt"
    kept.write_text("not audio")
    speech("transcribe", tmp_path / "none.wav", "-o", kept).assert_refused("none.wav", "No such file")
    speech("transcribe", kept).assert_refused("not audio")
    speech("transcribe", kept, "-o", kept).assert_refused("overwrite")
    speech("transcribe", CLIPS[0], *TINY, "--language", "xx", "-o", kept).assert_refused("'xx'")
    speech("transcribe", CLIPS[0], "-o", tmp_path / "out.wav").assert_refused(".wav", ".srt")
    speech("transcribe", CLIPS[0], "-o", tmp_path / "no" / "out.txt").assert_refused("create the folder")
    speech("transcribe", CLIPS[0], "--json", "--format", "srt").assert_refused("not both")
    speech("transcribe", CLIPS[0], "--broadcast", "-o", kept).assert_refused("for subtitles", ".srt")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["not audio"]


@pytest.mark.parametrize("gains", [(1, -1), (32767, 32767)], ids=["opposite channels", "integer scale"])
def test_badly_exported_floats_give_the_words(gains, tmp_path):
    samples, rate = soundfile.read(CLIPS[0])
    soundfile.write(tmp_path / "in.wav", samples[:, None] * gains, rate, "FLOAT")
    assert speech("transcribe", tmp_path / "in.wav", *TINY).stdout.endswith("leaves at noon.\n")
