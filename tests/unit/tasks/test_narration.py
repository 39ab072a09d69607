import re
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import mlx_engines
from mlx_engines import InputError, OutputError, SpeechError
from mlx_engines.synthesis.utterance import Utterance
from mlx_engines.tasks.narration import journal
from tests.models.fish import twin as fish
from tests.support.commands import speech

BOOK = "# The Mill\n\nIt cost **$3.50** at Dr. Oak's <shop> & inn. We left.\n\nThe road was long. Night fell.\n"
SOURCES = ["The Mill", "We left.", "The road was long.", "Night fell."]
KILLED = """
import os, signal, sys
from mlx_engines.cli.main import run
from mlx_engines.tasks.narration import journal
journal.WORTH_KEEPING = 1
record, left = journal.Journal.record, [3]
def die_later(*arguments):
    record(*arguments)
    left[0] -= 1
    if not left[0]:
        os.kill(os.getpid(), signal.SIGKILL)
journal.Journal.record = die_later
run(sys.argv[1:])
"""


@pytest.fixture
def book(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "WORTH_KEEPING", 1)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "book.md").write_text(BOOK)
    return tmp_path / "book.md"


@pytest.fixture(scope="module")
def twin(twin_bundle):
    return mlx_engines.load(twin_bundle)


def interrupted(tts, book, after=3, **options):
    seen = []

    def stop(progress):
        seen.append(progress)
        if len(seen) == after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mlx_engines.narrate(tts, book, "out.wav", progress=stop, **options)
    return book.with_name("out.wav.resume")


def unbroken(tts, book, **options):
    mlx_engines.narrate(tts, book, "unbroken.wav", **options)
    return book.with_name("unbroken.wav").read_bytes()


def test_a_killed_narration_resumes_to_the_same_files_and_leaves_nothing_else(twin_bundle, book):
    command = ["speak", "-f", "book.md", "--model", str(twin_bundle), "--seed", "1"]
    outputs = ["-o", "out.flac", "--subtitles", "out.srt"]
    assert subprocess.run([sys.executable, "-c", KILLED, *command, *outputs]).returncode == -signal.SIGKILL
    assert not book.with_name("out.flac").exists()
    speech(*command, *outputs).assert_refused("--resume")
    speech(*command, *outputs, "--resume", "--voice", "bo").assert_refused("another voice")
    assert speech(*command[:-2], *outputs, "--resume").stdout == ""
    assert speech(*command, "-o", "whole.flac", "--subtitles", "whole.srt").stdout == ""
    files = {path.name: path.read_bytes() for path in book.parent.iterdir()}
    assert sorted(files) == ["book.md", "out.flac", "out.srt", "whole.flac", "whole.srt"]
    assert (files["out.flac"], files["out.srt"]) == (files["whole.flac"], files["whole.srt"])


@pytest.mark.parametrize(("damage", "kept"), [("none", 3), ("torn record", 2), ("torn audio", 2), ("edited text", 2)])
def test_only_whole_and_unchanged_lines_are_reused(damage, kept, twin, book):
    folder = interrupted(twin, book, seed=1)
    if damage.startswith("torn"):
        file = folder / ("lines" if damage == "torn record" else "samples")
        file.write_bytes(file.read_bytes()[:-7])
    elif damage == "edited text":
        book.write_text(BOOK.replace("We left", "We ran"))
    report = mlx_engines.narrate(twin, book, "out.wav", resume=True)
    assert (report.resumed, report.segments) == (kept, 5)
    assert book.with_name("out.wav").read_bytes() == unbroken(twin, book, seed=1)


@pytest.mark.filterwarnings("ignore::mlx_engines.SpeechWarning")
def test_a_batched_narration_resumes_to_the_audio_and_cues_of_one_that_is_not(book, tmp_path):
    (tmp_path / "twin").mkdir()
    tts, options = mlx_engines.load(fish.write(tmp_path / "twin")), {"seed": 1, "max_frames": 3}
    interrupted(tts, book, after=2, batch_size=3, **options)
    report = mlx_engines.narrate(tts, book, "out.wav", resume=True, subtitles="out.srt", batch_size=3, **options)
    mlx_engines.narrate(tts, book, "alone.wav", subtitles="alone.srt", **options)
    assert (report.resumed, report.segments) == (2, 5)
    assert book.with_name("out.srt").read_text() == book.with_name("alone.srt").read_text()
    np.testing.assert_allclose(*(soundfile.read(name)[0] for name in ("out.wav", "alone.wav")), atol=1e-4)


def test_little_work_leaves_no_journal(twin, book, monkeypatch):
    monkeypatch.setattr(journal, "WORTH_KEEPING", 10**9)
    interrupted(twin, book)
    assert list(book.parent.iterdir()) == [book]
    with pytest.warns(mlx_engines.SpeechWarning, match="from the beginning"):
        assert mlx_engines.narrate(twin, book, "out.wav", resume=True).resumed == 0


def test_a_resume_that_fails_keeps_even_a_small_journal(twin, book, monkeypatch):
    folder = interrupted(twin, book, seed=1)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr(journal, "WORTH_KEEPING", 10**9)
    for text, options in ((book, {"voice": "bo"}), (book, {"voice": "nobody"}), (book.with_name("none.md"), {})):
        with pytest.raises(InputError):
            mlx_engines.narrate(twin, text, "out.wav", resume=True, **options)
    with pytest.raises(InputError):
        mlx_engines.narrate(twin, book, "out.wav", voice="nobody")
    interrupted(twin, book, after=1, resume=True)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert mlx_engines.narrate(twin, book, "out.wav", resume=True).resumed == 3


def test_an_open_clip_is_not_overwritten(twin, book):
    with book.open("rb") as clip, pytest.raises(InputError, match="overwrite"):
        mlx_engines.narrate(twin, "Hi.", book, format="wav", voice_sample=clip)


def test_two_narrations_cannot_share_an_output(twin, book):
    def second(_):
        with pytest.raises(OutputError, match="another process"):
            mlx_engines.narrate(twin, book, "out.wav", resume=True)

    mlx_engines.narrate(twin, book, "out.wav", seed=1, progress=second)
    assert book.with_name("out.wav").read_bytes() == unbroken(twin, book, seed=1)


def test_a_users_folder_of_the_journals_name_is_left_alone(twin, book):
    (book.with_name("out.wav.resume") / "mine").mkdir(parents=True)
    with pytest.raises(OutputError, match="holds other files"):
        mlx_engines.narrate(twin, book, "out.wav")
    assert (book.with_name("out.wav.resume") / "mine").exists()


def test_a_cancelled_narration_writes_no_file(twin, book):
    cancel = threading.Event()
    with pytest.raises(SpeechError, match="cancelled"):
        mlx_engines.narrate(twin, BOOK, "out.wav", cancel=cancel, progress=lambda _: cancel.set())
    assert list(book.parent.iterdir()) == [book]


def test_headings_paragraphs_and_sentences_have_their_pauses(twin):
    pauses = [chunk.duration for chunk in twin.stream(BOOK, pause=0.2) if not chunk.samples.any()]
    assert pauses == pytest.approx([1.0, 0.2, 0.6, 0.2])


def test_progress_ends_at_the_whole_and_gives_time_left(twin, twin_bundle, book):
    seen = []
    report = mlx_engines.narrate(twin, book, "out.wav", progress=seen.append)
    assert [step.fraction for step in seen] == sorted({step.fraction for step in seen})
    assert seen[0].seconds_left > 0 and seen[-1].fraction == 1
    assert seen[-1].seconds == report.duration == pytest.approx(soundfile.info("out.wav").duration)
    shown = speech("speak", "-f", book, "--model", twin_bundle, "-o", "out.wav", "--progress").stderr
    assert re.match(r"\d+%, 0:00:\d\d of speech, \d:\d\d:\d\d left\n", shown)


@pytest.mark.parametrize(
    "text",
    [
        '<speak><s>We left.</s><break strength="strong"/><prosody rate="medium">It fell.</prosody></speak>',
        "<think>A long plan that is never spoken.</think>We left. [It fell](https://example.com/a/long/path).",
        "We left. [pause:500ms] [voice:default] It fell.",
    ],
)
def test_progress_counts_only_what_is_spoken(twin, tmp_path, text):
    seen = []
    mlx_engines.narrate(twin, text, tmp_path / "out.wav", progress=seen.append)
    assert [step.fraction for step in seen] == [pytest.approx(0.5, abs=0.3), 1]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("[voice:nobody] Hello.", "nobody"), ("[pause:99s]", "at most 60 s"), ("<speak><sub>Hi</sub></speak>", "alias")],
)
def test_faulty_direction_at_the_end_of_a_book_is_refused_before_any_speech(twin, book, fault, cause):
    book.write_text(f"{BOOK}\n{fault}\n")
    seen = []
    with pytest.raises(InputError, match=cause):
        mlx_engines.narrate(twin, book, "out.wav", progress=seen.append)
    assert (seen, list(book.parent.iterdir())) == ([], [book])


def test_subtitles_show_the_source_when_it_is_spoken(piper, book):
    mlx_engines.narrate(piper, book, "out.wav", subtitles="out.vtt", seed=1, sample_rate=16000)
    cues = re.findall(r"00:00:(\S+) --> 00:00:(\S+)\n(.*)", book.with_name("out.vtt").read_text())
    texts = [text for *_, text in cues]
    assert texts[:1] + texts[2:] == SOURCES
    assert texts[1].startswith("It cost $3.50 at Dr. Oak's") and texts[1].endswith("&amp; inn.")
    samples, rate = soundfile.read("out.wav")
    loud = np.flatnonzero(np.abs(samples) > 0.05) / rate
    spans = [(float(start), float(end)) for start, end, _ in cues]
    assert all(any(start - 0.001 <= time <= end + 0.001 for start, end in spans) for time in loud[::50])
    assert all(loud[loud >= start - 0.001][0] - start < 0.2 for start, _ in spans)


def test_check_retries_bad_segments_and_lists_those_still_bad(book, monkeypatch):
    job = Utterance.job

    def babble(utterance, line, attempt=0):
        """The second line comes out wrong once, and the third always."""
        wrong = (line.index, attempt) == (1, 0) or line.index == 2
        return job(utterance, replace(line, tokens=other) if wrong else line, attempt)

    (other,) = mlx_engines.phonemize("Purple elephants.")
    monkeypatch.setattr(Utterance, "job", babble)
    text = "The road was very long. We walked all day. Then the night came."
    result = speech("speak", text, "-o", "out.wav", "--seed", 1, "--check", "--whisper", "whisper-tiny")
    summary, bad = result.stderr.splitlines()
    assert (result.status, summary) == (0, "Checked 3 segments: 2 retried, 1 still bad.")
    assert "'Then the night came.' was heard as" in bad
    assert "walked all day" in mlx_engines.transcribe("out.wav", model="whisper-tiny", language="en").text


def test_only_a_file_can_be_resumed(twin, book):
    with pytest.raises(InputError, match="to a file"):
        mlx_engines.narrate(twin, book, "/dev/null", resume=True)
