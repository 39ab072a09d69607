"""`python -m tests.benchmarks.fish_conversion [--data DIR] [--gguf KIND]`: converting Fish's full twin to int4.

It needs 15 GB in the temporary folder, and fails beyond 4 GB of memory or 3.6 GB of bundle.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.commands import SPEECH

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", help="a folder with Qwen's vocabulary")
parser.add_argument("--gguf", metavar="KIND", help="convert a GGUF file instead: F16, Q8_0, Q4_K and so on")
arguments = parser.parse_args()
data = arguments.data

with tempfile.TemporaryDirectory() as scratch:
    twin, bundle = Path(scratch, "twin"), Path(scratch, "bundle")
    # In a process of its own, since a child's peak memory starts from its parent's.
    write = [sys.executable, "-m", "tests.twins", "fish", twin, "--full", *(["--data", data] if data else [])]
    if arguments.gguf:
        twin.mkdir()
        write = [sys.executable, "-m", "tests.models.fish.s2cpp_twin", twin, arguments.gguf]
    subprocess.run(write, check=True, stdout=subprocess.DEVNULL)
    process = subprocess.Popen([*SPEECH, "convert", "fish", twin, "-o", bundle, "--quantize", "int4"])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the conversion failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    before, after = (sum(path.stat().st_size for path in folder.iterdir()) / 1e9 for folder in (twin, bundle))
print(f"{before:.2f} GB to {after:.2f} GB, in {peak:.2f} GB of memory and {usage.ru_utime + usage.ru_stime:.0f} CPU s")
sys.exit(peak > 4 or after > 3.6)
