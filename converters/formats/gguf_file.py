"""Reading `.gguf` files, quantised or not, with GGML's own package."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from mlx_engines.converters.tensors import LazyTensor
from mlx_engines.errors import CheckpointError

_MAX_HEADER_VALUES = 50_000  # a tensor's entry has six
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class GgufFile:
    metadata: dict[str, Any]
    tensors: dict[str, LazyTensor]
    quantized: tuple[str, ...]  # the block formats that it uses, such as Q4_K


class _BoundedReader(gguf.GGUFReader):
    """The package believes an array's length, and would go on reading past the end of the file."""

    def __init__(self, path: Path, architecture: str) -> None:
        self._path, self._architecture, self._values = path, architecture, 0
        super().__init__(path)
        self._check_architecture()

    def _get(self, *arguments: Any, **options: Any) -> Any:
        self._values += 1
        if self._values > _MAX_HEADER_VALUES:
            self._check_architecture()  # a language model's vocabulary is longer than this
            raise ValueError("its header has no end")
        return super()._get(*arguments, **options)

    def _check_architecture(self) -> None:
        field = self.get_field("general.architecture")
        if (found := field and field.contents()) != self._architecture:
            raise CheckpointError(f"{self._path} has the architecture {found!r:.40}, not {self._architecture!r}")


def read_gguf(path: Path, architecture: str) -> GgufFile:
    try:
        with np.errstate(over="raise"):
            reader = _BoundedReader(path, architecture)
        metadata = {name: field.contents() for name, field in reader.fields.items()}
    except OSError as error:
        raise CheckpointError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, LookupError, ArithmeticError, RecursionError) as error:
        raise CheckpointError(f"{path} is cut short, damaged or no GGUF file; download it again") from error
    if reader.byte_order != "I":
        raise CheckpointError(f"{path} is a big-endian GGUF file; use a little-endian one")
    tensors = {}
    for tensor in reader.tensors:
        if not tensor.name.isprintable():
            raise CheckpointError(f"{path} has a tensor named {tensor.name!r:.80}; download it again")
        shape = tuple(reversed(tensor.shape.tolist()))
        read = partial(_read, path, tensor.data_offset, tensor.n_bytes, tensor.tensor_type, shape)
        tensors[tensor.name] = LazyTensor(shape, read)
    kinds = {tensor.tensor_type for tensor in reader.tensors}
    return GgufFile(metadata, tensors, tuple(sorted(k.name for k in kinds if gguf.GGML_QUANT_SIZES[k][0] > 1)))


def _read(path: Path, offset: int, size: int, kind: gguf.GGMLQuantizationType, shape: tuple[int, ...]) -> np.ndarray:
    """Not through the reader's map, whose pages would stay in memory; and in blocks, since `dequantize` copies."""
    array = np.empty(shape, np.float32)
    rows = array.reshape(-1, shape[-1])
    try:
        with path.open("rb") as file, np.errstate(all="ignore"):  # the checkpoint refuses what is not finite
            file.seek(offset)
            for block in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
                stored = np.frombuffer(file.read(size // len(rows) * len(block)), np.uint8)
                block[:] = gguf.dequantize(stored.reshape(len(block), -1), kind)
    except (OSError, ValueError, NotImplementedError) as error:
        raise CheckpointError(f"cannot read a tensor of {path}: {error}") from error
    return array
