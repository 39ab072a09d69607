"""`python -m tests.benchmarks.counts [ENGINE ...]`: what decides speed on a GPU, counted at the released shapes."""

import argparse

from tests.benchmarks.counts import estimate
from tests.benchmarks.counts.engines import ROWS, count
from tests.benchmarks.counts.subjects import ENGINES, SENTENCE, declared


def _megabytes(size):
    return f"{size / 1e6:,.0f}"


def _kernels(cost):
    return cost and f"{cost.kernels:,}"


COLUMNS = {
    "MB read in a step": lambda counts: counts.step and _megabytes(counts.step.weight_bytes),
    "Kernels in a step": lambda counts: _kernels(counts.step),
    "In a flow step": lambda counts: _kernels(counts.flow_step),
    "In a decoder chunk": lambda counts: _kernels(counts.chunk),
    "Unfused attentions": lambda counts: counts.step and str(counts.step.unfused_attentions),
    f"Bytes a frame, {ROWS} rows over 1": lambda counts: counts.step and f"{counts.batched_share:.2f}",
    f"Kernels in a step of {ROWS} rows": lambda counts: _kernels(counts.batched_step),
    "MB read a second": lambda counts: _megabytes(estimate.per_second(counts, lambda cost: cost.weight_bytes)),
    "Kernels a second": lambda counts: f"{estimate.per_second(counts, lambda cost: cost.kernels):,.0f}",
    "MB in memory": lambda counts: _megabytes(counts.memory - counts.deferred),
    "With every encoder": lambda counts: _megabytes(counts.memory),
    "MB on disk": lambda counts: _megabytes(counts.disk),
    "Estimated RTF": lambda counts: f"{estimate.real_time_factor(counts):.2g}",
}


def print_profile(engine, counts):
    for name in ("step", "batched_step", "flow_step", "chunk"):
        if cost := getattr(counts, name):
            shares = ", ".join(f"{primitive} {number}" for primitive, number in cost.primitives.most_common())
            print(f"\n{engine}, {name.replace('_', ' ')} ({cost.flops / 1e9:.1f} GFLOP): {shares}")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.counts")
    parser.add_argument("engines", nargs="*", metavar="ENGINE", help=f"from {', '.join(ENGINES)}; by default all")
    parser.add_argument("--quantize", choices=("int8", "fp16"), default="int8")
    parser.add_argument("--profile", action="store_true", help="also the kernels by primitive")
    arguments = parser.parse_args()
    if unknown := set(arguments.engines) - set(ENGINES):
        parser.error(f"there is no engine {min(unknown)!r}")
    counted = {engine: count(engine, arguments.quantize) for engine in arguments.engines or ENGINES}
    print("| Engine | " + " | ".join(COLUMNS) + " |\n" + "|---" * (1 + len(COLUMNS)) + "|")
    for engine, counts in counted.items():
        print(
            f"| {engine} {declared(engine).VARIANT} | "
            + " | ".join(cell(counts) or "" for cell in COLUMNS.values())
            + " |"
        )
    print(f"\nA second is one of streamed audio, in sentences of {SENTENCE} s. Nothing here ran on Metal.")
    print(estimate.__doc__)
    if arguments.profile:
        for engine, counts in counted.items():
            print_profile(engine, counts)


if __name__ == "__main__":
    main()
