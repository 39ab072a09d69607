"""The peak memory of `speech finetune` with LoRA, on the full Qwen3-TTS 0.6B twin at INT8 and clips of 10 s."""

import subprocess
import sys
import tempfile
from pathlib import Path

from mlx_engines import Audio
from tests.benchmarks.processes import peak_megabytes
from tests.models.qwen3_tts import cases_training as cases
from tests.support.training import write_clips

TEXT = "The boat is in, and the tide is out by seven tonight."  # in the twin, as many tokens as 10 s of speech have

with tempfile.TemporaryDirectory() as name:
    twin, base, data, tuned = (Path(name, child) for child in ("twin", "base", "data", "tuned"))
    # In other processes, since a child's peak counts what its parent held.
    write = [sys.executable, "-m", "tests.twins", "qwen3-tts", twin, "--variant", "0.6b-base", "--full"]
    subprocess.run(write, check=True)
    peak_megabytes("convert", "qwen3-tts", twin, "--quantize", "int8", "-o", base)
    write_clips(data, *((Audio(cases.samples(seconds), cases.RATE), TEXT) for seconds in (10, 10.1)))
    peak = peak_megabytes("finetune", "qwen3-tts", data, "--model", base, "-o", tuned, "--steps", 2, "--no-sample")
print(f"peak resident memory: {peak / 1000:.2f} GB")
