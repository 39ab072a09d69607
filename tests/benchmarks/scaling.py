"""Streamed against whole, and a text against ten times that text: `python -m tests.benchmarks.scaling ENGINE`.

Each length has a process of its own, for its peak memory. Times are processor time for each second of audio.
"""

import argparse
import importlib
import json
import resource
import statistics
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import mlx_engines
from tests.models.gpt_sovits import cases as gpt_sovits_cases
from tests.models.piper.cases import SENTENCES


def bundle_of(engine, model, twin, folder):
    if not twin:
        return mlx_engines.load(engine, model=model).path
    (source := folder / "twin").mkdir()
    written = importlib.import_module(f"tests.models.{engine.replace('-', '_')}.twin").write(source)
    mlx_engines.convert(engine, written, output=folder / "bundle")
    return folder / "bundle"


def measure(bundle, text, options, rounds):
    """Seconds of audio; the time for each, whole and streamed; and megabytes at the peak of a stream."""
    warnings.simplefilter("ignore", mlx_engines.SpeechWarning)
    tts, options = mlx_engines.load(bundle), {"seed": 1, "language": "en", "pause": 0} | options
    try:
        tts.synthesize(SENTENCES[0], **options)
    except mlx_engines.InputError:  # it has no voice of its own
        clip = mlx_engines.Audio(gpt_sovits_cases.clip(), gpt_sovits_cases.RATE)
        options |= {"voice_sample": clip, "voice_text": SENTENCES[0]}
        tts.synthesize(SENTENCES[0], **options)

    def timed(chunks):
        started = time.process_time()
        audio = sum(chunk.duration for chunk in chunks())
        return audio, (time.process_time() - started) / audio

    whole, streamed, peaks = [], [], []
    for _ in range(rounds):
        streamed.append(timed(lambda: tts.stream(text, **options))[1])
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
        audio, seconds = timed(lambda: [tts.synthesize(text, **options)])
        whole.append(seconds)
    return audio, statistics.median(whole), statistics.median(streamed), peaks[0]


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.scaling", description=__doc__.splitlines()[0])
    parser.add_argument("engine")
    parser.add_argument("--model", help="what `speech speak --model` takes")
    parser.add_argument("--twin", action="store_true", help="a small twin, instead of a model")
    parser.add_argument("--options", type=json.loads, default={}, help="for `synthesize`, as JSON")
    parser.add_argument("--sentences", type=int, default=2, help="in the shorter text, each a paragraph")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    text = "".join(f"{sentence}\n\n" for sentence in SENTENCES[: arguments.sentences])
    with tempfile.TemporaryDirectory() as folder:
        bundle = apart(bundle_of, arguments.engine, arguments.model, arguments.twin, Path(folder))
        short = apart(measure, bundle, text, arguments.options, arguments.rounds)
        long = apart(measure, bundle, text * 10, arguments.options, arguments.rounds)
    for audio, whole, streamed, peak in (short, long):
        print(f"{audio:.1f} s of audio: whole {whole:.3f}, streamed {streamed / whole:.2f} times that, {peak:.0f} MB")
    _, whole, streamed, peak = (after / before for before, after in zip(short, long, strict=True))
    print(f"at ten times the text: whole {whole:.2f}, streamed {streamed:.2f}, peak memory {peak:.2f}")


if __name__ == "__main__":
    main()
