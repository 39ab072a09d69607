"""One long sentence, streamed against whole."""

import sys
import time
import warnings

import numpy as np

TEXT = "The barge drifted past the mill, " * 8 + "and stopped."


def measure(tts, frames):
    """The two runs take turns, so that a busy machine slows both. The model must not stop by itself."""
    options = {"seed": 1, "max_frames": frames}
    warnings.filterwarnings("ignore", "a sentence was cut off")
    clock = time.process_time if sys.platform == "linux" else time.perf_counter  # a GPU's work is no CPU time
    tts.synthesize(TEXT, max_frames=2)
    block = tts.engine.block  # what `synthesize` uses
    runs = {
        "streamed": tts.stream(TEXT, **options),
        "whole": tts.stream(TEXT, **options, first_chunk=block, chunk=block),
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
