"""What each precision costs IndexTTS: `python -m tests.benchmarks.indextts_quantization [VERSION]`.

The twin is at full size, and every precision is made to choose the codes of float32, from the same clip. Random weights
say little about how trained ones sound. It also gives each conversion's peak memory.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from tests.support.commands import SPEECH

PRECISIONS = ("fp32", "fp16", "int8", "int4")


def convert(source, output, quantize):
    """Returns the peak in megabytes."""
    command = [*SPEECH, "convert", "indextts", source, "-o", output, "--quantize", quantize]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def report(folder, peaks, flow):
    from mlx_engines.runtime import blas

    blas.preload()
    import mlx_engines
    from tests.models.indextts.checks import audio_of
    from tests.support import precision

    warnings.filterwarnings("ignore", ".*was cut off")
    options = {"voice_sample": audio_of((44_100, "spanish")), "beams": 1, "top_k": 0, "top_p": 1, "max_tokens": 16}
    options |= {"repetition_penalty": 1, "temperature": 1} | ({"steps": 5} if flow else {})
    exact = None
    print("| Precision | MB on disk | MB to convert | Logits, RMS error | Audio's mel, dB |\n|---|---|---|---|---|")
    for quantize, peak in peaks.items():
        tts = mlx_engines.load(folder / quantize)
        found = precision.run(tts, "The tide is out.", options, like=exact)
        exact, size = exact or found, sum(file.stat().st_size for file in (folder / quantize).iterdir()) / 1e6
        errors = f"{precision.logit_error(found, exact):.3f} | {precision.mel_error(found, exact, tts.sample_rate):.2f}"
        print(f"| {quantize} | {size:,.0f} | {peak:,.0f} | {errors} |", flush=True)
        del tts


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.indextts_quantization")
    parser.add_argument("version", nargs="?", choices=("2.5", "2", "1.5"), default="2.5")
    version = parser.parse_args().version
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "twin")
        # Elsewhere, and all before any speech, since a child's peak starts at its parent's.
        writing = ["-m", "tests.twins", "indextts", source, "--full", "--variant", version]
        subprocess.run([sys.executable, *writing], check=True, stdout=subprocess.DEVNULL)
        peaks = {own: convert(source, Path(scratch, own), own) for own in PRECISIONS}
        shutil.rmtree(source)
        report(Path(scratch), peaks, version != "1.5")


if __name__ == "__main__":
    main()
