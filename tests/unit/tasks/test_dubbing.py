import numpy as np
import pytest
import soundfile

import mlx_engines
from mlx_engines import SpeechWarning
from mlx_engines.tasks.dubbing.track import Track
from mlx_engines.tasks.narration import journal
from mlx_engines.transcription.subtitles import Cue, render
from tests.support.commands import speech

LONG = "The barge drifted slowly past the mill."


@pytest.fixture
def saved(tmp_path, monkeypatch):
    def save(*cues, format="srt"):
        (path := tmp_path / f"cues.{format}").write_text("".join(render([Cue(*cue) for cue in cues], format)))
        return path

    monkeypatch.chdir(tmp_path)
    return save


@pytest.fixture(scope="module")
def twin(twin_bundle):
    return mlx_engines.load(twin_bundle)


def sounding(path):
    """The times of the 10 ms frames above -40 dBFS."""
    samples, rate = soundfile.read(path)
    frames = samples[: len(samples) // (size := rate // 100) * size].reshape(-1, size)
    return np.flatnonzero(np.sqrt(np.square(frames).mean(axis=1)) > 0.01) * size / rate


def test_speech_starts_at_each_cues_time_and_is_sped_up_only_to_fit(piper, saved):
    cues = saved((6, 8.5, "Hello. Sit down."), (0.5, 4, LONG), (4.2, 5.9, LONG), format="vtt")
    report = mlx_engines.narrate(piper, cues, "out.wav", seed=1, timings=True)
    times = sounding("out.wav")
    slow, fast, last = (times[(start <= times) & (times < end)] for start, end in ((0, 4.1), (4.1, 5.95), (5.95, 9)))
    assert [slow[0], fast[0], last[0]] == pytest.approx([0.5, 4.2, 6], abs=0.1)
    assert 1.8 < slow[-1] - slow[0] < 3 and 5.7 < fast[-1] < 5.9
    assert (report.overruns, report.duration) == ([], pytest.approx(8.5, abs=1e-3))
    assert [word.start for word in report.words if word.text in ("The", "Hello.")] == pytest.approx(
        [0.5, 4.2, 6], abs=0.1
    )
    assert [word.end for word in report.words if word.text == "mill."] == pytest.approx([slow[-1], fast[-1]], abs=0.15)


@pytest.mark.parametrize(("end", "following"), [(1.1, 1.1), (9, 1.1)])
def test_an_overrun_is_listed_and_delays_nothing(end, following, twin, saved):
    def overrun(max_speed):
        with pytest.warns(SpeechWarning, match=r"cue 1 at 0:00:01\.000 overruns by"):
            report = mlx_engines.narrate(twin, cues, "out.wav", seed=1, max_speed=max_speed, subtitles="out.srt")
        starts = [cue.start for cue in mlx_engines.read_document("out.srt").cues]
        assert starts == pytest.approx([1, following], abs=0.03)
        assert [(each.number, each.start, each.text) for each in report.overruns] == [(1, 1, LONG)]
        return report.overruns[0].seconds + 0.1

    cues = saved((1, end, LONG), (following, 20, "Yes."))
    assert overrun(1) == pytest.approx(1.5 * overrun(None))


def test_cues_that_start_together_are_said_in_turn(twin, saved):
    mlx_engines.narrate(twin, saved((1, 9, "Yes."), (1, 9, "No."), (10, 12, "...")), "out.wav", subtitles="out.srt")
    first, second = mlx_engines.read_document("out.srt").cues
    assert (first.text, second.text) == ("Yes.", "No.") and first.end < second.start
    assert soundfile.info("out.wav").duration == pytest.approx(12, abs=1e-3)


def test_sounds_that_overlap_are_both_heard_and_never_clip():
    low, high = (0.9 * np.sin(2 * np.pi * pitch * np.arange(8000) / 8000, dtype=np.float32) for pitch in (100, 330))
    track = Track(8000)
    track.add(low)
    blocks = list(track.until(4000))
    track.add(high)
    mixed = np.concatenate([block.samples for block in (*blocks, *track.until(track.end))])
    assert np.array_equal(mixed[:4000], low[:4000]) and np.array_equal(mixed[8000:], high[4000:])
    assert np.abs(mixed).max() <= 0.9
    assert np.abs(np.fft.rfft(mixed[4000:8000]))[[50, 165]] / 2000 == pytest.approx(0.45, abs=0.02)


def test_a_dub_resumes_to_the_same_file_even_with_a_cue_moved(twin, saved, monkeypatch):
    def stop(progress):
        if progress.seconds > 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(journal, "WORTH_KEEPING", 1)
    rest = [(4, 7, "Two."), (8, 11, "Three."), (12, 15, "Four.")]
    with pytest.raises(KeyboardInterrupt):
        mlx_engines.narrate(twin, saved((0, 3, "One."), *rest), "out.wav", seed=1, progress=stop)
    cues = saved((0.5, 3, "One."), *rest)
    assert mlx_engines.narrate(twin, cues, "out.wav", resume=True).resumed == 3
    mlx_engines.narrate(twin, cues, "whole.wav", seed=1)
    assert cues.with_name("out.wav").read_bytes() == cues.with_name("whole.wav").read_bytes()


def test_the_command_lists_overruns_and_refuses_what_cannot_be_meant(twin_bundle, saved):
    command = ["speak", "--model", twin_bundle, "-o", "out.wav"]
    result = speech(*command, "-f", saved((0, 0.01, LONG)), "--max-speed", 2)
    assert result.stdout == "" and "cue 1 at 0:00:00.000" in result.stderr and "2 times the speed" in result.stderr
    speech(*command, "-f", "cues.srt", "--max-speed", 0.5).assert_refused("max_speed")
    speech(*command, "-f", "cues.srt", "--duration", 5).assert_refused("times of their own")
    speech(*command, "Hello.", "--max-speed", 2).assert_refused("subtitles")
    speech(*command, "-f", saved((0, 90_000, "Yes."))).assert_refused("cue 1", "24 hours")
