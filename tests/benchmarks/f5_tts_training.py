"""`python -m tests.benchmarks.f5_tts_training`: a step's processor time over upstream's, on a 5 s clip.

The twin is F5 v1's, at full width with four layers. Run it with OMP_NUM_THREADS=1. It fails beyond 1.5.
"""

import json
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import mlx_engines
from mlx_engines.runtime import blas
from tests.models.f5_tts import cases, twin
from tests.support.others_environment import OTHERS

blas.preload()
from tests.models.f5_tts.comparison import job_of  # noqa: E402 (these import MLX)
from tests.support.training import step_seconds  # noqa: E402

example, ratios = {"mel": cases.values(3, 1, cases.TIMED, 100), "ids": np.int32(cases.IDS)}, []
with tempfile.TemporaryDirectory() as scratch:
    arch = twin.arch("v1-base", True) | {"depth": 4}
    with mock.patch.object(twin, "arch", return_value=arch):
        source, out = twin.write(Path(scratch), full=True), Path(scratch, "out.npz")
    job = job_of(source, "v1-base", full=True) | {"arch": arch, "command": "seconds", "out": str(out)}
    OTHERS.run("tests.models.f5_tts.reference_gradients", json.dumps(job))
    bundle = mlx_engines.convert("f5-tts", source, output=Path(scratch, "bundle"), quantize="fp32").path
    for mode, theirs in np.load(out).items():
        ours = step_seconds(bundle, example, full=mode == "full")
        ratios.append(ours / theirs)
        print(f"{mode}: {ours:.2f} s against {theirs:.2f} s, a ratio of {ratios[-1]:.2f}", flush=True)
sys.exit(int(max(ratios) > 1.5))
