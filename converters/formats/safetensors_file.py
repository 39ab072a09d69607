"""Reading `.safetensors` checkpoints."""

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16)
import numpy as np
from safetensors import SafetensorError, safe_open

from mlx_engines.converters.tensors import LazyTensor
from mlx_engines.errors import CheckpointError

_MOST_MAPPED = 2**24  # bytes


def read_safetensors(path: Path) -> dict[str, LazyTensor]:
    try:
        with safe_open(path, framework="numpy") as file:
            shapes = {name: tuple(file.get_slice(name).get_shape()) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise CheckpointError(f"{path} is not a whole safetensors file ({error}); download it again") from error
    reader = _Reader(path)
    return {name: LazyTensor(shape, partial(reader.read, name)) for name, shape in shapes.items()}


def shards_of(index: Path) -> list[Path]:
    """The files that a `model.safetensors.index.json` names, which lie beside it."""
    try:
        names = sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
        beside = all(Path(name).name == name for name in names)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise CheckpointError(f"{index} is not an index of shards ({error!r:.80}); download it again") from error
    if not names or not beside:
        raise CheckpointError(f"{index} must name shards in its own folder; download it again")
    return [index.parent / name for name in names]


def read_shards(paths: Iterable[Path]) -> dict[str, LazyTensor]:
    tensors: dict[str, LazyTensor] = {}
    for path in paths:
        shard = read_safetensors(path)
        if twice := shard.keys() & tensors.keys():
            raise CheckpointError(f"{path} repeats the tensor {min(twice)} of another shard; download them again")
        tensors |= shard
    return tensors


class _Reader:
    """Opens the file anew now and then, so that pages already read do not stay mapped.

    Not for every tensor, since each opening parses the whole header.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: Any = None
        self._mapped = 0

    def read(self, name: str) -> np.ndarray:
        try:
            self._file = self._file or safe_open(self._path, framework="numpy")
            tensor = np.asarray(self._file.get_tensor(name))
        except (SafetensorError, OSError, TypeError, AttributeError) as error:
            raise CheckpointError(f"cannot read the tensor {name} of {self._path}: {error}") from error
        self._mapped += tensor.nbytes
        if self._mapped > _MOST_MAPPED:
            self._file, self._mapped = None, 0
        return tensor
