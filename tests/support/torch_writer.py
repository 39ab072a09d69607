"""Writes torch.save's zip format without torch."""

import itertools
import pickle
import struct
import zipfile
from collections.abc import Mapping

import numpy as np

STORAGES = {
    "float64": "Double",
    "float32": "Float",
    "float16": "Half",
    "bfloat16": "BFloat16",
    "int64": "Long",
    "int32": "Int",
    "int16": "Short",
    "int8": "Char",
    "uint8": "Byte",
    "bool": "Bool",
    "complex64": "ComplexFloat",
    "complex128": "ComplexDouble",
}


def save_torch(tensors, file, wrap=lambda state: state):
    """Save a mapping of names to arrays as a state_dict, to a path or a binary file; the same bytes every time.

    Each array is asked for once and written at once, so a lazy mapping needs memory for only one.
    A value may also be None, or another such mapping.
    `wrap` takes the state_dict's pickle instructions, and gives those of what is saved instead.
    """
    keys = itertools.count()
    with zipfile.ZipFile(file, "w") as archive:

        def add(name, data):
            archive.writestr(zipfile.ZipInfo(f"archive/{name}"), data)

        def pickled(value):
            if value is None:
                return pickle.NONE
            if isinstance(value, Mapping):
                items = b"".join(text(name) + pickled(child) for name, child in value.items())
                return call("collections", "OrderedDict") + pickle.MARK + items + pickle.SETITEMS
            array, key = np.asarray(value), next(keys)
            add(f"data/{key}", array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes())
            strides = [int(np.prod(array.shape[axis + 1 :])) for axis in range(array.ndim)]
            return tensor(key, STORAGES[array.dtype.name], array.size, 0, array.shape, strides)

        add("version", b"3\n")
        add("byteorder", b"little")
        add("data.pkl", pickle.PROTO + b"\x02" + wrap(pickled(tensors)) + pickle.STOP)


def tensor(key, storage, count, offset, shape, strides):
    """Pickle instructions for a view of the `count` elements in the record data/`key`."""
    reference = group(text("storage"), named("torch", f"{storage}Storage"), text(str(key)), text("cpu"), integer(count))
    view = integer(offset), group(*map(integer, shape)), group(*map(integer, strides))
    training = pickle.NEWFALSE, call("collections", "OrderedDict")
    return call("torch._utils", "_rebuild_tensor_v2", reference + pickle.BINPERSID, *view, *training)


def call(module, name, *arguments):
    return named(module, name) + group(*arguments) + pickle.REDUCE


def named(module, name):
    return pickle.GLOBAL + f"{module}\n{name}\n".encode()


def group(*items):
    return pickle.MARK + b"".join(items) + pickle.TUPLE


def text(value):
    data = value.encode()
    return pickle.BINUNICODE + struct.pack("<I", len(data)) + data


def integer(value):
    return pickle.LONG1 + b"\x08" + struct.pack("<q", value)
