"""Replacing words in a recording, from Python and the command line."""

import subprocess
import threading
from unittest import mock

import numpy as np
import pytest

import mlx_engines
from mlx_engines import Audio, InputError
from mlx_engines.models.f5_tts.features import log_mel
from mlx_engines.networks.dit import DiT
from mlx_engines.networks.vocos import Vocos
from mlx_engines.runtime import worker
from tests.models.f5_tts.watching import first_arguments
from tests.support.commands import SPEECH, speech

TEXT = "The barge sails at noon."
QUICK = {"steps": 1, "seed": 1}


def test_frames_outside_the_spans_are_kept_in_whatever_order_those_come(tts, clips):
    recording = mlx_engines.read_audio(clips["loud"])
    original = worker.run(lambda: np.array(log_mel(recording, tts._model.network.config, 100)))[0]
    with first_arguments(Vocos) as mels:
        audio = tts.edit(recording, TEXT, np.array([(0.96, 1.28, 0), (0.32, 0.64, 0.96)]), **QUICK)
    mel = mels[0][0]
    np.testing.assert_array_equal(np.concatenate([mel[:30], mel[120:-1]]), np.delete(original, np.r_[30:60, 90:120], 0))
    assert np.abs(mel[30:60] - original[30:60]).mean() > 1
    assert audio.duration == pytest.approx(recording.duration + 0.32, abs=0.02)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"spans": []}, "at least one"),
        ({"spans": (0.2, 0.4)}, r"a span is \(start, end\)"),
        ({"spans": [(-1, 0.4)]}, "in seconds from 0"),
        ({"spans": [(0, float("nan"))]}, "in seconds from 0"),
        ({"spans": [(0.5, 0.4)]}, "ends before it starts"),
        ({"spans": [(0.5, 0.5)]}, "give their length"),
        ({"spans": [(0.5, 0.9), (0.1, 0.6)]}, r"0.1-0.6 and 0.5-0.9 overlap"),
        ({"spans": [(300, 600)]}, r"after the recording, which lasts 1.60 s"),
        ({"spans": [(0.2, 0.4, 29)]}, "at most 30 s"),
        ({"spans": [(0, 1.6, 0)]}, "nothing would be left"),
        ({"text": "..."}, "nothing to speak"),
        ({"text": "word " * 40}, r"too long for 1.6 s"),
        ({"text": "word " * 10**6}, "too long for 30 s"),
        ({"text": b"word"}, "must be a string"),
        ({"recording": Audio(np.zeros(24_000, np.float32), 24_000)}, "is silent"),
        ({"recording": Audio(np.ones(100, np.float32), 24_000)}, "too short"),
        ({"recording": Audio(np.ones(31 * 8000, np.float32), 8000)}, "longer than 30 s"),
        ({"speed": 1.2}, "third number"),
        ({"voice": "x"}, "the voice is the recording's"),
        ({"temperature": 1}, "cannot honour temperature"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(tts, clips, change, cause):
    with pytest.raises(InputError, match=cause):
        tts.edit(**{"recording": clips["loud"], "text": TEXT, "spans": [(0.3, 0.6)]} | change)


def test_cancelling_ends_the_flow(tts, clips):
    cancel, call = threading.Event(), DiT.__call__
    with mock.patch.object(DiT, "__call__", autospec=True, side_effect=lambda *own: cancel.set() or call(*own)) as dit:
        assert tts.edit(clips["loud"], TEXT, [(0.3, 0.6)], cancel=cancel).duration == 0
    assert dit.call_count == 1


def test_the_command_writes_what_python_gives(tts, clips, tmp_path):
    arguments = TEXT, "--model", tts.path, "--span", "0.3-.6", "--span", "1-1.2=0.5", "--steps", 1, "--seed", 1
    result = speech("edit", clips["quiet"], *arguments, "--sample-rate", 16_000, "-o", tmp_path / "out.wav")
    assert result.stdout == ""
    expected = tts.edit(clips["quiet"], TEXT, [(0.3, 0.6), (1, 1.2, 0.5)], sample_rate=16_000, **QUICK)
    found = mlx_engines.read_audio(tmp_path / "out.wav")
    assert found.sample_rate == 16_000
    np.testing.assert_allclose(found.samples, expected.samples, atol=2**-14)
    piped = speech("edit", "-", *arguments, "-o", "-", "--format", "pcm", stdin=clips["quiet"].read_bytes())
    assert len(piped.data) / 2 / 24_000 == pytest.approx(expected.duration, abs=1e-3)


def test_the_command_refuses_and_leaves_every_file_as_it_was(tts, twin_bundle, clips, tmp_path):
    (recording := tmp_path / "mine.wav").write_bytes(before := clips["loud"].read_bytes())

    def edit(*arguments, model=tts.path, output=tmp_path / "out.wav"):
        return speech("edit", recording, TEXT, "--model", model, "-o", output, *arguments)

    edit("--span", "0.3-0.6", output=recording).assert_refused("would overwrite")
    with recording.open("rb") as stdin:
        command = [*SPEECH, "edit", "-", TEXT, "--span", "0.3-0.6", "--model", tts.path, "-o", recording]
        assert b"would overwrite" in subprocess.run(command, stdin=stdin, capture_output=True).stderr
    edit("--span", "0:01-0:02").assert_refused("START-END")
    edit("--span", "3-6").assert_refused("after the recording")
    edit().assert_refused("--span")
    edit("--span", "0.3-0.6", model=twin_bundle).assert_refused("piper cannot edit", "f5-tts")
    assert (list(tmp_path.iterdir()), recording.read_bytes()) == ([recording], before)
