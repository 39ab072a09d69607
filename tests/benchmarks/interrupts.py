"""Interruptions of the WebSocket at random points, on loopback: `python -m tests.benchmarks.interrupts [COUNT]`."""

import subprocess
import sys

from tests.support.commands import SPEECH
from tests.unit.cli.server.barge_in import interrupt_once

count = int(sys.argv[1]) if len(sys.argv) > 1 else 200
command = [*SPEECH, "serve", "--port", "0", "--whisper", "none"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
    try:
        url = next(line for line in server.stderr if "Listening" in line).split()[-1]
        lost = [seed for seed in range(count) if not interrupt_once(url, seed, patience=10)]
        print(f"{count - len(lost)} of {count} interruptions succeeded; lost: {lost or 'none'}")
    finally:
        server.terminate()
    print("the server logged:", server.stderr.read() or "nothing")
