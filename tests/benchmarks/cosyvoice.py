"""CosyVoice on random weights: what streaming costs, and what each precision does to a full twin."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from mlx_engines.runtime import blas
from tests.benchmarks.processes import peak_megabytes


def streaming(variant, folder, seconds=30, rounds=3):
    """Of one sentence, on the small twin."""
    import mlx_engines
    from mlx_engines.models.cosyvoice.tokens import SpeechDecoding
    from tests.models.cosyvoice import checks, twin
    from tests.support.loop import watching_rows
    from tests.support.parity import joined

    tts = mlx_engines.load(mlx_engines.convert("cosyvoice", twin.write(folder, variant), output=folder / "b").path)
    count = seconds * tts._model.network.config.token_rate
    options = {"voice_sample": checks.audio_of((24_000, "two")), "seed": 1, "max_tokens": count}
    SpeechDecoding.stop = lambda *_: None
    with watching_rows() as rows:
        next(tts.stream("Row on.", **options))
        print(f"first audio after {len(rows[0].tokens)} of {count} tokens")
    ratios = []
    for _ in range(rounds):
        start, streamed = time.process_time(), joined(tts.stream("Row on.", **options))
        middle, whole = time.process_time(), tts.synthesize("Row on.", **options).samples
        ratios.append((middle - start) / (time.process_time() - middle))
    print(f"streamed over whole: {statistics.median(ratios):.2f}; they differ by {np.abs(streamed - whole).max():.1e}")


def precisions(variant, folder):
    """Each conversion's memory and size; then, for 100 given tokens, the logits against those of `fp32`."""
    # In a process of its own, since a child's peak memory starts from its parent's.
    write = [sys.executable, "-m", "tests.twins", "cosyvoice", folder / "twin", "--variant", variant, "--full"]
    twin = subprocess.run(write, check=True, capture_output=True, text=True).stdout.strip()
    names = ("fp32", "fp16", "int8", "int4")
    for name in names:
        peak = peak_megabytes("convert", "cosyvoice", twin, "-o", folder / name, "--quantize", name)
        size = sum(path.stat().st_size for path in (folder / name).iterdir())
        print(f"{name}: {size / 1e6:.0f} MB, converted in {peak:.0f} MB of memory")
    shutil.rmtree(twin)
    exact, *others = (_logits(folder / name) for name in names)
    for name, logits in zip(names[1:], others, strict=True):
        error, same = (logits - exact).std() / exact.std(), (logits.argmax(axis=1) == exact.argmax(axis=1)).mean()
        print(f"{name}: logits {error:.2%} from fp32 in RMS, and the same likeliest token in {same:.0%}")


def _logits(bundle):
    import mlx.core as mx

    from mlx_engines.bundles.bundle import Bundle
    from mlx_engines.models.cosyvoice.model import CosyVoice
    from mlx_engines.nn.weights import loading

    with loading(Bundle.open(bundle), packed=False) as weights:
        lm = CosyVoice(weights).lm
    speech = mx.array(np.random.default_rng(0).integers(0, 4096, (1, 100)), mx.int32)
    return np.array(lm.head(lm.decoder(lm.embed_prompt(range(30), None, speech), lm.decoder.new_cache()))[0, -100:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.cosyvoice", description=__doc__)
    parser.add_argument("measure", choices=["streaming", "precisions"])
    parser.add_argument("--variant", default="3")
    arguments = parser.parse_args()
    blas.preload()
    warnings.filterwarnings("ignore", ".*was cut off")
    with tempfile.TemporaryDirectory() as scratch:
        globals()[arguments.measure](arguments.variant, Path(scratch))
