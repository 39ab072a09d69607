"""Reading a safetensors file with MLX."""

import functools
import os
from pathlib import Path

import mlx.core as mx

from mlx_engines.errors import DependencyError


@functools.cache
def _first_reader() -> int:
    return os.getpid()


def load_tensors(path: Path) -> dict[str, mx.array]:
    """Each is read when it is evaluated, by threads that MLX starts once. A forked child would never get it."""
    if _first_reader() != os.getpid():
        raise DependencyError(
            "MLX cannot read weights in a process forked after a model was loaded; use multiprocessing's 'spawn' method"
        )
    return mx.load(str(path))  # type: ignore[return-value]
