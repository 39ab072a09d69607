"""A step of whisper-tiny's training beside torch's: `python -m tests.benchmarks.whisper_training`.

Both sides start from the frozen encoder's output for one clip. Times are processor seconds.
"""

import tempfile
from pathlib import Path

from mlx_engines.runtime import blas
from tests.models.whisper.checks import checkpoint
from tests.models.whisper.environment import PEFT


def main():
    blas.preload()
    from tests.models.whisper.test_training import example_of, reference
    from tests.support.training import step_seconds

    model = checkpoint("whisper-tiny")
    example = example_of(model, 1)
    with tempfile.TemporaryDirectory() as folder:
        theirs = reference(Path(folder), "seconds", model, example, 1, PEFT)
    for method in ("lora", "full"):
        ours = step_seconds(model, example, full=method == "full")
        print(f"{method}: {ours:.2f} s, torch {theirs[method]:.2f} s, ratio {ours / theirs[method]:.2f}")


if __name__ == "__main__":
    main()
