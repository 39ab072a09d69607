"""Twenty minutes of Piper, killed half-way and resumed: `python -m tests.benchmarks.narration`."""

import contextlib
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from tests.benchmarks.processes import book, peak_megabytes
from tests.support.commands import SPEECH


def arguments(name):
    return ["speak", "-f", "book.md", "--seed", "1", "-o", f"{name}.wav", "--subtitles", f"{name}.srt"]


def onset_errors(samples, rate, subtitles):
    """Speech starts at the first 10 ms above -40 dBFS after the silence that precedes a cue."""
    frame = rate // 100
    levels = np.sqrt(np.square(samples[: len(samples) // frame * frame].reshape(-1, frame)).mean(axis=1))
    loud, silent = (np.flatnonzero(chosen) * frame / rate for chosen in (levels > 0.01, levels == 0))
    for hours, minutes, seconds in re.findall(r"(\d+):(\d+):([\d,]+) -->", subtitles):
        start = int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
        yield start - loud[loud > silent[silent < start].max(initial=-1)][0]


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    Path("book.md").write_text(book(20))
    peak = peak_megabytes(*arguments("whole"))
    whole, rate = soundfile.read("whole.wav", dtype="float32")
    print(f"unbroken: {len(whole) / rate / 60:.1f} minutes, peak {peak:.0f} MB")
    with subprocess.Popen([*SPEECH, *arguments("resumed")]) as process:
        journal = Path("resumed.wav.resume/samples")
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > whole.nbytes / 2):
            time.sleep(0.2)
        process.kill()
    print(f"killed at {journal.stat().st_size / whole.nbytes:.0%}")
    peak_megabytes(*arguments("resumed"), "--resume")
    for suffix in ("wav", "srt"):
        print(f"same {suffix} bytes:", Path(f"whole.{suffix}").read_bytes() == Path(f"resumed.{suffix}").read_bytes())
    print("largest difference:", np.abs(soundfile.read("resumed.wav", dtype="float32")[0] - whole).max())
    errors = 1000 * np.abs(list(onset_errors(whole, rate, Path("resumed.srt").read_text())))
    print(f"{len(errors)} cues: median {np.median(errors):.0f} ms from the speech, at most {errors.max():.0f} ms")
