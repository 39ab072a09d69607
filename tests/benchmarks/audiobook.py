"""EPUB to M4B: `python -m tests.benchmarks.audiobook [lexicon|memory|loudness]`.

`lexicon` needs ffprobe, and `loudness` needs pyloudnorm: a meter that shares no code with FFmpeg's.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soxr

import mlx_engines
from tests.benchmarks.processes import peak_megabytes
from tests.models.piper import twin
from tests.models.piper.cases import SENTENCES
from tests.support.epub import write_epub
from tests.support.media import picture

NAME = "Siobhan"


def book(sentences):
    """No two are alike, and one in 40 has the name. Piper's default voice reads about 12 in a minute."""
    lines = [
        f"{f'{NAME} wrote, on' if number % 40 == 7 else 'On'} day {number}: {SENTENCES[number % len(SENTENCES)]}"
        for number in range(sentences)
    ]
    paragraphs = [" ".join(lines[start : start + 5]) for start in range(0, sentences, 5)]
    chapters = {f"Part {start // 8 + 1}": paragraphs[start : start + 8] for start in range(0, len(paragraphs), 8)}
    return write_epub(Path("book.epub"), chapters, cover=picture())


def lexicon():
    tts, path = mlx_engines.load(), book(300)
    for entries in (None, {NAME: "Shivawn"}):
        started = time.process_time()
        report = mlx_engines.narrate(tts, path, "book.m4b", keep_segments="kept", lexicon=entries)
        size = sum(entry.stat().st_size for entry in Path("kept").rglob("*.kept"))
        print(
            f"{report.duration / 60:.1f} minutes: spoke {report.segments - report.resumed} of {report.segments} "
            f"segments in {time.process_time() - started:.0f} s of processor time; {size / 1e6:.0f} MB kept"
        )
    print("segments with the name:", sum(NAME in block.text for block in mlx_engines.read_document(path)), flush=True)
    subprocess.run(["ffprobe", "-hide_banner", "book.m4b"], check=True)


def memory():
    model = mlx_engines.fetch_model(twin.write(Path.cwd()))
    for sentences in (60, 600):
        peak = peak_megabytes("speak", "-f", book(sentences), "-o", "book.m4b", "--model", model, "--loudness", -18)
        minutes = mlx_engines.read_audio("book.m4b").duration / 60
        print(f"{sentences} sentences, {minutes:.1f} minutes: peak {peak:.0f} MB")


def loudness():
    import pyloudnorm

    for model in ("piper", "en_US-john-medium"):
        tts = mlx_engines.load(model)
        for target, name in [
            (None, "a.wav"),
            *((each, name) for each in (-23, -18, -14) for name in ("a.wav", "a.m4b")),
        ]:
            mlx_engines.narrate(tts, " ".join(SENTENCES[:10]), name, loudness=target, keep_segments="kept", seed=1)
            audio = mlx_engines.read_audio(name)
            found = pyloudnorm.Meter(audio.sample_rate).integrated_loudness(audio.samples)
            peak = 20 * np.log10(np.abs(soxr.resample(audio.samples, 1, 8)).max())
            print(f"{tts.name}, target {target}, {name}: {found:.2f} LUFS, true peak {peak:.2f} dB")


for part in sys.argv[1:] or ["lexicon", "memory", "loudness"]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        {"lexicon": lexicon, "memory": memory, "loudness": loudness}[part]()
