"""mlx-audio as a peer, on the BLAS that we use and on local files only."""

import ctypes
import os
import subprocess
import sys

from tests.support.environments import ROOT, Environment

MLX_AUDIO = Environment("mlx-audio", [["mlx-audio==0.6.5", "mlx[cpu]==0.32.5"]], torch=False)
# On Linux its dilated and transposed convolutions miss BLAS and take seconds a frame, so longer takes are not vocoded.
MOST_VOCODED = 2


def our_blas():
    """The library that our side loads, or "" where MLX keeps its own. A fresh process says, as this may have MLX."""
    return subprocess.check_output([sys.executable, "-m", __name__], cwd=ROOT, text=True).strip()


def start(library):
    """MLX, imported after the BLAS."""
    os.environ["HF_HUB_OFFLINE"] = "1"
    if library:
        ctypes.CDLL(library, mode=ctypes.RTLD_GLOBAL)
    import mlx.core as mx

    return mx


def widen(model):
    """float32, as on the other sides: on a CPU, narrower products miss BLAS."""
    import mlx.core as mx

    model.set_dtype(mx.float32)
    model.eval()


if __name__ == "__main__":
    from mlx_engines.runtime import blas

    print(next((library for name, library in blas._candidates("auto") if name == blas.preload()), ""))
