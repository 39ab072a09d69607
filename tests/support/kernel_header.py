"""On a CPU, MLX compiles each fused kernel with g++, which spends most of that time on one header."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_HEADER = "mlx/backend/cpu/compiled_preamble.h"
_FLAGS = ["-std=c++17", "-O3", "-fPIC"]  # MLX's own; g++ passes over a header that was precompiled with others


def precompile():
    """Beside the kernels' sources, where g++ looks first. The kernels come out the same, in a quarter of the time."""
    if sys.platform != "linux" or not shutil.which("g++"):
        return
    mlx = importlib.metadata.distribution("mlx")
    include = Path(mlx.locate_file("mlx/include"))
    target = Path(os.environ.get("TMPDIR") or tempfile.gettempdir(), "mlx", mlx.version, "cpu", f"{_HEADER}.gch")
    if not target.exists() and (include / _HEADER).exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_suffix(f".{os.getpid()}")
        subprocess.run(
            ["g++", *_FLAGS, "-w", "-I", include, "-x", "c++-header", include / _HEADER, "-o", partial], check=True
        )
        partial.replace(target)
