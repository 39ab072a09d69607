"""What streaming costs Qwen3-TTS, against whole synthesis. The weights are random."""

import argparse
import statistics
import tempfile
import time
import warnings
from pathlib import Path
from unittest import mock

import numpy as np

import mlx_engines
from tests.models.qwen3_tts import twin as twins

parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.qwen3_tts", description=__doc__)
parser.add_argument("--seconds", type=float, default=30)
parser.add_argument("--rounds", type=int, default=2)
parser.add_argument("--full", action="store_true", help="the full 0.6B talker, not a small one, over the full codec")
arguments = parser.parse_args()
frames = round(arguments.seconds * 12.5)
warnings.simplefilter("ignore", mlx_engines.SpeechWarning)

with tempfile.TemporaryDirectory() as name:
    twin = twins.write(Path(name) / "twin", full=arguments.full, full_codec=True)
    tts = mlx_engines.load(mlx_engines.convert("qwen3-tts", twin, output=Path(name) / "bundle").path)

block = tts.engine.block  # what `synthesize` uses
ways = {"whole": {"first_chunk": block, "chunk": block}, "streamed": {}}
costs, audio = {way: [] for way in ways}, {}
with mock.patch("mlx_engines.models.qwen3_tts.tokens._MIN_FRAMES", frames):  # so that no take ends early
    tts.synthesize("Row on.", max_frames=2)
    for turn in range(arguments.rounds):
        for way in sorted(ways, reverse=turn % 2):
            wall, cpu = time.perf_counter(), time.process_time()
            chunks = list(tts.stream("Row on.", seed=1, max_frames=frames, **ways[way]))
            costs[way].append((time.perf_counter() - wall, time.process_time() - cpu))
            audio[way] = np.concatenate([chunk.samples for chunk in chunks])

print(f"{frames} frames; streamed differs from whole by {np.abs(audio['streamed'] - audio['whole']).max():.1e}")
for index, clock in enumerate(("wall", "CPU")):
    ratios = [one[index] / other[index] for one, other in zip(costs["streamed"], costs["whole"], strict=True)]
    each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
    print(f"{clock} time, streamed over whole: {statistics.median(ratios):.2f} ({each})")
