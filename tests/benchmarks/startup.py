"""From a cold process: `python -m tests.benchmarks.startup`. The voice is cached, and the two programs alternate."""

import statistics
import subprocess
import time

import mlx_engines
from mlx_engines.bundles import catalog
from tests.benchmarks.piper import SENTENCE
from tests.support.commands import SPEECH
from tests.support.environments import PIPER

_ROUNDS = 9
_PAST_ANY_HEADER = 200  # bytes


def first_output(command):
    started = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert len(process.stdout.read(_PAST_ANY_HEADER)) == _PAST_ANY_HEADER
        seconds = time.perf_counter() - started
        process.stdout.read()
    assert process.returncode == 0
    return seconds


def main():
    print(f"speech --help: {statistics.median(first_output([*SPEECH, '--help']) for _ in range(_ROUNDS)):.2f} s")
    mlx_engines.fetch_model("piper")
    model, _config = (file.fetch() for file in catalog.find("en_US-ljspeech-medium").files.values())
    ours = [*SPEECH, "speak", SENTENCE, "--stream", "-o", "-"]
    theirs = [PIPER.python(), "-m", "piper", "-m", model, "--output-raw", "--", SENTENCE]
    _, *rounds = ((first_output(ours), first_output(theirs)) for _ in range(1 + _ROUNDS))
    seconds, ratio = statistics.median(a for a, _ in rounds), statistics.median(a / b for a, b in rounds)
    print(f"first audio: {seconds:.2f} s, {ratio:.2f} times piper")


if __name__ == "__main__":
    main()
