"""Word errors by precision: `python -m tests.benchmarks.whisper_errors [MODEL...]`.

The English parity clips are joined into one recording, which is heard clean and in white noise of a third its power.
"""

import sys

import numpy as np

import mlx_engines
from mlx_engines.tasks.scoring import score
from tests.models.whisper.cases import SENTENCES
from tests.models.whisper.checks import end_to_end, spoken_clips


def main(names):
    clean = end_to_end(*(piece for clip in spoken_clips()[: len(SENTENCES)] for piece in (clip, 0.4)))
    noise = np.random.default_rng(0).normal(0, clean.samples.std() / np.sqrt(3), len(clean.samples))
    noisy = mlx_engines.Audio((clean.samples + noise).astype("f"), clean.sample_rate)
    print(f"{clean.duration:.0f} s of speech")
    for name in names:
        for quantize in ("fp32", "int8", "int4"):
            recognizer = mlx_engines.load_recognizer(name, quantize=quantize)
            size = sum(file.stat().st_size for file in mlx_engines.fetch_model(name, quantize=quantize).iterdir())
            scores = [score(" ".join(SENTENCES), recognizer.transcribe(audio).text, "en") for audio in (clean, noisy)]
            errors = ", ".join(f"{found.errors}/{found.length} ({found.rate:.1%})" for found in scores)
            print(f"{name} {quantize}: {size / 1e6:.0f} MB; clean, noisy: {errors}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["whisper-tiny", "whisper-base"])
