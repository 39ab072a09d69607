"""What each precision costs F5-TTS's mel frames: `python -m tests.benchmarks.f5_tts_quantization [VARIANT]`.

The twin is at full size, and every precision gets the same noise. Random weights say little about how trained ones
sound. It also gives each conversion's peak memory.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import mlx_engines
from tests.models.f5_tts import cases, twin
from tests.support.commands import SPEECH

_DECIBELS = 20 / np.log(10)  # in one unit of a natural log magnitude


def convert(source, output, quantize):
    """Returns the peak in megabytes."""
    with subprocess.Popen(
        [*SPEECH, "convert", "f5-tts", source, "-o", output, "--quantize", quantize], stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def mel_of(bundle, clip, steps):
    tts, (_, transcript, text, _) = mlx_engines.load(bundle), cases.SPEECH["english"]
    mels = []
    with mock.patch.object(tts._model.engine, "_sound", lambda mel, *_: mels.append(np.array(mel)) or ()):
        tts.synthesize(text, voice_sample=clip, voice_text=transcript, steps=steps, seed=1)
    return mels[0][:, 1:]  # the first frame is the clip's


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.f5_tts_quantization")
    parser.add_argument("variant", nargs="?", choices=twin.VARIANTS, default="v1-base")
    parser.add_argument("--steps", type=int, default=5)
    arguments = parser.parse_args()
    print("| Precision | MB on disk | MB to convert | Mean error, dB | Signal over error, dB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        source, exact = Path(scratch, "twin"), None
        # Elsewhere, and all before any speech, since a child's peak starts at its parent's.
        writing = ["-m", "tests.twins", "f5-tts", source, "--full", "--variant", arguments.variant]
        subprocess.run([sys.executable, *writing], check=True, stdout=subprocess.DEVNULL)
        peaks = {own: convert(source, Path(scratch, own), own) for own in ("fp32", "fp16", "int8", "int4")}
        for quantize, peak in peaks.items():
            bundle = Path(scratch, quantize)
            mel = mel_of(bundle, cases.write_clip("loud", scratch), arguments.steps)
            exact = mel if exact is None else exact
            error, size = mel - exact, sum(file.stat().st_size for file in bundle.iterdir()) / 1e6
            ratio = f"{20 * np.log10(exact.std() / np.sqrt(np.square(error).mean())):.0f}" if error.any() else ""
            print(
                f"| {quantize} | {size:,.0f} | {peak:,.0f} | {_DECIBELS * np.abs(error).mean():.3f} | {ratio} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
