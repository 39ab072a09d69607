"""What each precision costs OmniVoice's logits and its codec: `python -m tests.benchmarks.omnivoice_quantization`.

The twin is at full size, and every precision gets the same codes. Random weights say little about how trained ones
sound. It also gives each conversion's peak memory.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import mlx_engines
from mlx_engines.runtime import blas, worker
from tests.benchmarks.processes import peak_megabytes


def outputs(bundle):
    blas.preload()
    from tests.models.omnivoice.comparison import module_output

    engine = mlx_engines.load(bundle)._model.engine
    return worker.run(lambda: [np.array(module_output(engine, name)) for name in ("logits", "codec")])


def main():
    with tempfile.TemporaryDirectory() as scratch:
        source, exact = Path(scratch, "twin"), None
        # Elsewhere, and all before any speech, since a child's peak starts at its parent's.
        subprocess.run([sys.executable, "-m", "tests.twins", "omnivoice", source, "--full"], check=True)
        peaks = {
            own: peak_megabytes("convert", "omnivoice", source, "-o", Path(scratch, own), "--quantize", own)
            for own in ("fp32", "fp16", "int8", "int4")
        }
        print("| Precision | MB on disk | MB to convert | Logits, RMS error | Same argmax | Codec, dB over error |")
        for quantize, peak in peaks.items():
            logits, audio = found = outputs(Path(scratch, quantize))
            exact = exact or found
            size = sum(file.stat().st_size for file in Path(scratch, quantize).iterdir()) / 1e6
            same = (logits.argmax(axis=-1) == exact[0].argmax(axis=-1)).mean()
            noise = (audio - exact[1]).std()
            ratio = f"{20 * np.log10(exact[1].std() / noise):.0f}" if noise else ""
            print(
                f"| {quantize} | {size:,.0f} | {peak:,.0f} | {(logits - exact[0]).std():.4f} | {same:.1%} | {ratio} |"
            )
        print(f"The logits' own deviation is {exact[0].std():.2f}.")


if __name__ == "__main__":
    main()
