"""What the torch names in a checkpoint's pickle stand for here: storages, and lazy views of them."""

import math
import zlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np

from mlx_engines.converters.formats.file_window import Damaged, Refused, Window, reading
from mlx_engines.converters.formats.safe_pickle import Attributes, Function
from mlx_engines.converters.tensors import LazyTensor

# How far, in all, a file's tensors may outgrow their storages by repeating elements (torch's `expand`).
MAX_EXPANSION_BYTES = 256 << 20
_MAX_DIMENSIONS = 32

_STORAGE_DTYPES = {
    "Double": "float64",
    "Float": "float32",
    "Half": "float16",
    "BFloat16": "bfloat16",
    "Long": "int64",
    "Int": "int32",
    "Short": "int16",
    "Char": "int8",
    "Byte": "uint8",
    "Bool": "bool",
    "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
}
_DTYPES = {
    name: np.dtype(getattr(ml_dtypes, name, name))
    for name in (*_STORAGE_DTYPES.values(), "uint16", "uint32", "uint64", "float8_e4m3fn", "float8_e5m2")
}


@dataclass(eq=False)
class Storage:
    """A run of bytes that tensors view. The container says where it is once the pickle has been read."""

    key: str
    dtype: np.dtype[Any]
    nbytes: int
    data: Window | None = None
    unchecked_crc: int | None = None

    def read(self, start: int, size: int) -> np.ndarray:
        """Part of the bytes. The first read goes through them all, for the checksum."""
        assert self.data is not None
        expected = self.unchecked_crc
        position, source = (0, self.data.part(start, size)) if expected is None else (-start, self.data)
        result = np.empty(size, np.uint8)
        crc = 0
        for block in source.blocks():
            if expected is not None:
                crc = zlib.crc32(block, crc)
            low, high = max(position, 0), min(position + len(block), size)
            if low < high:
                result[low:high] = np.frombuffer(block, np.uint8, high - low, low - position)
            position += len(block)
        if expected not in (None, crc):
            raise Damaged(f"the data of storage {self.key!r} fails its CRC check")
        self.unchecked_crc = None
        return result


class TensorBuilder:
    """The allow-list for one file, and the storages that its pickle refers to."""

    def __init__(self, file_name: str) -> None:
        self.storages: dict[str, Storage] = {}
        self._file_name = file_name
        self._expansion = 0

    def allowed(self) -> dict[str, object]:
        plain, typed = Function(self._tensor), Function(self._typed_tensor)

        def with_attributes(rebuild: Function, _class: object, arguments: Any, _attributes: object) -> object:
            if rebuild is not plain and rebuild is not typed:
                raise Damaged("a tensor with attributes holds no tensor")
            return rebuild.call(*arguments)

        return {
            **{f"torch.{name}": dtype for name, dtype in _DTYPES.items()},
            **{f"torch.{kind}Storage": _DTYPES[name] for kind, name in _STORAGE_DTYPES.items()},
            "torch.storage.UntypedStorage": _DTYPES["uint8"],
            "torch.Tensor": "torch.Tensor",
            # VITS and its descendants save their config as an object.
            **dict.fromkeys(("utils.HParams", "GPT_SoVITS.utils.HParams"), Attributes),
            "torch.Size": Function(tuple),
            "torch.device": Function(_device),
            "torch._utils._rebuild_tensor": plain,
            "torch._utils._rebuild_tensor_v2": plain,
            "torch._utils._rebuild_tensor_v3": typed,
            "torch._utils._rebuild_parameter": Function(_parameter),
            "torch._utils._rebuild_parameter_with_state": Function(_parameter),
            "torch._tensor._rebuild_from_type_v2": Function(with_attributes),
        }

    def storage(self, reference: object) -> Storage:
        match reference:
            # The legacy format adds a field for views of storages, which torch stopped writing at 0.4.
            case ("storage", np.dtype() as dtype, str(key), _, int(count)) | (
                "storage",
                np.dtype() as dtype,
                str(key),
                _,
                int(count),
                None,
            ) if _is_size(count) and len(key) <= 255:
                storage = self.storages.setdefault(key, Storage(key, dtype, count * dtype.itemsize))
                if storage.nbytes != count * dtype.itemsize or (count and storage.dtype != dtype):
                    raise Damaged(f"storage {key!r} is described in two ways")
                return storage if count else Storage(key, dtype, 0)
        raise Refused("its pickle refers to something that is not a plain storage; save the state_dict alone")

    def _tensor(
        self, storage: Any, offset: Any, shape: Any, strides: Any, _grad: Any = 0, _hooks: Any = 0, flags: Any = None
    ) -> LazyTensor:
        return self._typed_tensor(storage, offset, shape, strides, _grad, _hooks, storage.dtype, flags)

    def _typed_tensor(
        self,
        storage: Any,
        offset: Any,
        shape: Any,
        strides: Any,
        _grad: Any,
        _hooks: Any,
        dtype: Any,
        flags: Any = None,
    ) -> LazyTensor:
        if not (
            isinstance(storage, Storage)
            and isinstance(dtype, np.dtype)
            and isinstance(shape, tuple)
            and isinstance(strides, tuple)
            and len(shape) == len(strides) <= _MAX_DIMENSIONS
            and all(map(_is_size, (offset, *shape, *strides)))
            and _is_size(math.prod(filter(None, shape)) * dtype.itemsize)
        ):
            raise Damaged("a tensor has an impossible shape, stride or offset")
        if flags:
            raise Refused("a tensor is a negated or conjugated view; clone it before saving")
        if 0 in shape:
            return LazyTensor(shape, partial(np.empty, shape, dtype))
        span = 1 + sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
        if (offset + span) * dtype.itemsize > storage.nbytes:
            raise Damaged(f"a tensor of shape {shape} reaches past the end of storage {storage.key!r}")
        self._expansion += max(0, math.prod(shape) - span) * dtype.itemsize
        if self._expansion > MAX_EXPANSION_BYTES:
            raise Refused(f"a tensor of shape {shape} is far larger than its data; clone it before saving")
        file_name = self._file_name

        def read() -> np.ndarray:
            with reading(file_name):
                data = storage.read(offset * dtype.itemsize, span * dtype.itemsize)
            steps = [stride * dtype.itemsize * (length > 1) for length, stride in zip(shape, strides, strict=True)]
            return np.asarray(np.ndarray(shape, dtype, data, strides=steps), order="C")

        return LazyTensor(shape, read)


def _is_size(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _parameter(tensor: object, *_training_state: object) -> LazyTensor:
    if not isinstance(tensor, LazyTensor):
        raise Damaged("a parameter holds no tensor")
    return tensor


def _device(kind: str, index: int | None = None) -> str:
    return ":".join([kind] if index is None else [kind, f"{index:d}"])
