"""Thirty cues in Piper's voice, unbroken, killed and out of space: `python -m tests.benchmarks.dubbing`."""

import contextlib
import random
import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from mlx_engines.transcription.subtitles import Cue, render
from tests.models.piper.cases import SENTENCES
from tests.support.commands import SPEECH, speech_process


def arguments(name):
    return ["speak", "-f", "cues.srt", "--seed", "1", "-o", f"{name}.flac"]


def cues():
    """From 14 to 25 characters in a second, so that some must be sped up. A gap follows each."""
    chance, start = random.Random(0), 1
    for number in range(30):
        text = SENTENCES[number % len(SENTENCES)]
        yield Cue(start, end := round(start + len(text) / chance.uniform(14, 25), 3), text)
        start = round(end + chance.uniform(0.6, 1.5), 3)


def resumed(name):
    kept = Path(f"{name}.flac.resume/samples").stat().st_size
    speech_process(*arguments(name), "--resume")
    same = Path(f"{name}.flac").read_bytes() == Path("whole.flac").read_bytes()
    print(f"{name} with {kept / 1e6:.1f} MB of speech kept, and resumed; same bytes: {same}")


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    Path("cues.srt").write_text("".join(render(cues(), "srt")))
    listed = {int(number) for number in re.findall(r"cue (\d+)", speech_process(*arguments("whole")).stderr)}
    samples, rate = soundfile.read("whole.flac")
    frames = samples[: len(samples) // (size := rate // 100) * size].reshape(-1, size)
    loud = np.flatnonzero(np.sqrt(np.square(frames).mean(axis=1)) > 0.01) * size / rate
    starts = np.array([cue.start for cue in cues()])
    spoken = np.split(loud, np.searchsorted(loud, starts[1:] - 0.15))
    errors = 1000 * np.abs([times[0] for times in spoken] - starts)
    late = {number for number, (cue, times) in enumerate(zip(cues(), spoken, strict=True), 1) if times[-1] > cue.end}
    print(f"speech starts a median of {np.median(errors):.0f} ms from its cue, and at most {errors.max():.0f} ms")
    print(f"listed as overruns: {sorted(listed)}; heard past their ends: {sorted(late)}")

    with subprocess.Popen([*SPEECH, *arguments("killed")], stderr=subprocess.DEVNULL) as process:
        journal = Path("killed.flac.resume/samples")
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 5.5e6):
            time.sleep(0.1)
        process.kill()
    resumed("killed")
    limit = (5_500_000,) * 2
    full = speech_process(*arguments("full"), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    print(full.stderr.splitlines()[-1])
    resumed("full")
