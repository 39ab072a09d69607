"""What each precision costs VoxCPM: `python -m tests.benchmarks.voxcpm_quantization [VARIANT]`.

The twin is at full size, and every precision gets the same noise and the quantiser's levels of `fp32`. Random weights
say little about how trained ones sound. It also gives each conversion's peak memory. Version 2 needs 25 GB of disk.
"""

import gc
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import mlx_engines
from mlx_engines.runtime import blas
from tests.benchmarks.processes import peak_megabytes


def main(variant="2"):
    blas.preload()
    from tests.support import precision

    warnings.filterwarnings("ignore", ".*cut off")
    with tempfile.TemporaryDirectory() as scratch:
        source, exact = Path(scratch, "twin"), None
        # Elsewhere, and all before any speech, since a child's peak starts at its parent's.
        subprocess.run(
            [sys.executable, "-m", "tests.twins", "voxcpm", source, "--full", "--variant", variant], check=True
        )
        peaks = {
            own: peak_megabytes("convert", "voxcpm", source, "-o", Path(scratch, own), "--quantize", own)
            for own in ("fp32", "fp16", "int8", "int4")
        }
        print("| Precision | MB on disk | MB to convert | RMS error before the quantiser, in levels | Mel error, dB |")
        for quantize, peak in peaks.items():
            tts = mlx_engines.load(bundle := Path(scratch, quantize))
            found, rate = precision.run(tts, "Row on.", {"max_frames": 2}, like=exact), tts.sample_rate
            del tts
            gc.collect()  # two do not fit in memory
            exact = exact or found
            size = sum(file.stat().st_size for file in bundle.iterdir()) / 1e6
            errors = f"{precision.logit_error(found, exact):.4f} | {precision.mel_error(found, exact, rate):.3f}"
            print(f"| {quantize} | {size:,.0f} | {peak:,.0f} | {errors} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
