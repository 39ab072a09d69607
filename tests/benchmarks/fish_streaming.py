"""`python -m tests.benchmarks.fish_streaming [MODEL]`: 30 s of Fish's speech, streamed against whole.

Without a model it uses the codec at full size under the small twin's language models, which is the worst case for
the ratio: generating frames costs the same either way. The two runs take turns, so that a busy machine slows both.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import mlx_engines
from tests.models.fish import twin

TEXT = "The barge drifted past the mill, " * 8 + "and stopped."
OPTIONS = {"seed": 1, "max_frames": 648}


def measure(tts):
    clock = time.process_time if sys.platform == "linux" else time.perf_counter  # a GPU's work is no CPU time
    tts.synthesize(TEXT, max_frames=2)
    block = tts.engine.block  # what `synthesize` uses
    runs = {
        "streamed": tts.stream(TEXT, **OPTIONS),
        "whole": tts.stream(TEXT, **OPTIONS, first_chunk=block, chunk=block),
    }
    chunks, seconds = {name: [] for name in runs}, dict.fromkeys(runs, 0.0)
    while runs:
        behind = min(runs, key=lambda name: sum(map(len, chunks[name])))
        start = clock()
        chunk = next(runs[behind], None)
        seconds[behind] += clock() - start
        runs.pop(behind) if chunk is None else chunks[behind].append(chunk.samples)
    streamed, whole = (np.concatenate(pieces) for pieces in chunks.values())
    print(f"{len(whole) / tts.sample_rate:.1f} s of audio at an RMS of {whole.std():.2f}")
    print(f"largest difference {np.abs(streamed - whole).max():.1e}")
    print(f"streamed {seconds['streamed']:.1f} s, whole {seconds['whole']:.1f} s")
    print(f"ratio {seconds['streamed'] / seconds['whole']:.2f}")


warnings.filterwarnings("ignore", "a sentence was cut off")
if sys.argv[1:]:
    measure(mlx_engines.load(sys.argv[1]))
else:
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint = twin.write(Path(scratch), stop_gain=0, full_codec=True)
        report = mlx_engines.convert("fish", checkpoint, output=Path(scratch, "bundle"), quantize="fp32")
        measure(mlx_engines.load(report.path))
