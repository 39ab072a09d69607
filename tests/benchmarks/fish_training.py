"""`python -m tests.benchmarks.fish_training [--full]`: a step's processor time over the reference's, on a 5 s clip.

The twin has the released widths, one slow layer and one fast one. Run it with OMP_NUM_THREADS=1. It fails beyond 1.5.
"""

import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import mlx_engines
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.g2p.models.fish import load
from mlx_engines.runtime import blas
from tests.models.fish import cases, twin
from tests.support.others_environment import OTHERS

blas.preload()
from tests.support.training import step_seconds  # noqa: E402 (it imports MLX)

full = sys.argv[1:] == ["--full"]
with tempfile.TemporaryDirectory() as scratch:
    folder, small = Path(scratch), twin.tokenizer_of()
    # The codec takes no part. Nor does the vocabulary, all of which the reference would score and we would not.
    sizes = twin.codec_sizes(False)
    with mock.patch.multiple(
        twin, VARIANTS={"shallow": (1, 1)}, codec_sizes=lambda _: sizes, tokenizer_of=lambda *_: small
    ):
        twin.write(folder, "shallow", full=True)
    OTHERS.run("tests.models.fish.reference_training", folder, folder / "out.npz", "full" if full else "lora")
    theirs = float(np.load(folder / "out.npz")["seconds"])
    bundle = mlx_engines.convert("fish", folder, output=folder / "bundle", quantize="fp32").path
    ids = load(Bundle.open(bundle)).encode([cases.LINES[0]], "en").ids
    example = {"ids": np.int32([ids]), "frames": cases.codes(cases.TIMED)[None]}
    ours = step_seconds(bundle, example, full=full)
print(f"{ours:.2f} s against {theirs:.2f} s, a ratio of {ours / theirs:.2f}")
sys.exit(ours > 1.5 * theirs)
