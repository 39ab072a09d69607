"""What streaming costs: `python -m tests.benchmarks.magpie MODEL [--frames N] [--rounds N] [--quantize Q]`.

MODEL is what `--model` takes, such as the output of `python -m tests.twins magpie OUT --full`. Whole and streamed runs
alternate, and both wall time and the process's CPU time are given, since a busy machine distorts the first.
"""

import argparse
import time
import warnings

import numpy as np

import mlx_engines
from tests.models.magpie.cases import TEXT


def timed(chunks):
    """The samples, and the seconds of wall time, of CPU time and until the first chunk."""
    wall, cpu = time.perf_counter(), time.process_time()
    arrivals, pieces = zip(*((time.perf_counter() - wall, chunk.samples) for chunk in chunks()), strict=True)
    return np.concatenate(pieces), (arrivals[-1], time.process_time() - cpu, arrivals[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("--frames", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--quantize")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "a sentence was cut off")
    tts = mlx_engines.load("magpie", model=arguments.model, quantize=arguments.quantize)
    tts.synthesize(TEXT, max_frames=4)
    options = {"seed": 1, "min_frames": arguments.frames, "max_frames": arguments.frames}
    ways = {"whole": lambda: [tts.synthesize(TEXT, **options)], "streamed": lambda: tts.stream(TEXT, **options)}
    samples, totals = {}, dict.fromkeys(ways, 0)
    for turn in range(arguments.rounds):
        for name in sorted(ways, reverse=turn % 2 == 0):
            samples[name], seconds = timed(ways[name])
            totals[name] += np.array(seconds)
            print("{}: {:.1f} s, {:.1f} s of CPU, first audio after {:.2f} s".format(name, *seconds), flush=True)
    wall, cpu, _ = totals["streamed"] / totals["whole"]
    difference = np.abs(samples["streamed"] - samples["whole"]).max()
    print(f"{len(samples['whole']) / tts.sample_rate:.1f} s of audio, differing by at most {difference:.1e}")
    print(f"streamed over whole: {wall:.2f} in wall time, {cpu:.2f} in CPU time")


if __name__ == "__main__":
    main()
