"""An engine beside its peers: `python -m tests.benchmarks.compare ENGINE`.

Each side is a process of its own, with the same weights, text and number of frames. After a warm-up they take turns,
and each figure is the median over the rounds. `tests/benchmarks/peers/ENGINE.py` has `sides(folder, data)`.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.benchmarks.profile import profiled
from tests.support.environments import ROOT


def start(command, threads, clock):
    counts = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(list(map(str, command)), cwd=ROOT, env=os.environ | counts | {"CLOCK": clock}, **pipes)


def run_once(name, process):
    print(file=process.stdin, flush=True)
    while not (line := process.stdout.readline()).startswith("timed "):
        if not line:
            raise SystemExit(f"{name} failed")
    seconds = json.loads(line[6:])
    return seconds if "partial" in seconds else seconds | {"total": sum(seconds.values())}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.compare", description=__doc__.splitlines()[0])
    parser.add_argument("engine")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1, help="for every side's BLAS")
    parser.add_argument("--cpu-time", action="store_true", help="count processor time, on a machine that is busy")
    parser.add_argument("--data", type=Path, help="a folder with upstream's dictionaries, by engine")
    parser.add_argument("--peer", help="this one alone, which takes less memory")
    parser.add_argument("--frames", default="", help="how many to generate, for an engine that samples them")
    parser.add_argument("--rows", default="", help="texts in one batch; the peer one-by-one is ours without batching")
    parser.add_argument("--folder", type=Path, help="keep twins and bundles here, and use those that it has")
    parser.add_argument("--profile", action="store_true", help="one more round of our side, under Linux's perf")
    arguments = parser.parse_args()
    os.environ.update(FRAMES=arguments.frames, ROWS=arguments.rows)
    peers = importlib.import_module(f"tests.benchmarks.peers.{arguments.engine.replace('-', '_')}")
    clock = "process_time" if arguments.cpu_time else "perf_counter"
    with ExitStack() as stack:
        folder, processes = arguments.folder or Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        for name, command in peers.sides(folder, arguments.data).items():
            if processes and arguments.peer not in (None, name):
                continue
            processes[name] = stack.enter_context(start(command, arguments.threads, clock))
            run_once(name, processes[name])
        rounds = [
            {name: run_once(name, process) for name, process in processes.items()} for _ in range(arguments.rounds)
        ]
        ours, *others = processes
        if arguments.profile:
            with profiled(processes[ours].pid):
                run_once(ours, processes[ours])
    for stage in rounds[0][ours]:
        cells = [f"{ours} {statistics.median(each[ours][stage] for each in rounds):.3f} s"]
        for peer in (name for name in others if stage in rounds[0][name]):
            ratio = statistics.median(each[ours][stage] / each[peer][stage] for each in rounds)
            cells.append(f"{ratio:.2f} times {peer}")
        print(f"{stage}: {', '.join(cells)}")


if __name__ == "__main__":
    main()
