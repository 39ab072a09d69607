"""The types and values of a saved ML Program."""

import json
import struct
from pathlib import Path

import numpy as np
from coremltools.proto import MIL_pb2, Model_pb2

DTYPES = {
    "BOOL": np.bool_,
    "STRING": np.str_,
    "FLOAT16": np.float16,
    "FLOAT32": np.float32,
    "INT4": np.int8,
    "INT8": np.int8,
    "INT16": np.int16,
    "INT32": np.int32,
    "UINT8": np.uint8,
    "UINT16": np.uint16,
}


def read_model(package):
    """The specification, and the folder that its weights' paths start from."""
    manifest = json.loads(Path(package, "Manifest.json").read_bytes())
    path = Path(package, "Data", manifest["itemInfoEntries"][manifest["rootModelIdentifier"]]["path"])
    return Model_pb2.Model.FromString(path.read_bytes()), path.parent


def type_of(value_type):
    """The name of the element type, and the shape."""
    tensor = value_type.tensorType
    assert all(size.HasField("constant") for size in tensor.dimensions), "a shape is not static"
    return MIL_pb2.DataType.Name(tensor.dataType), tuple(size.constant.size for size in tensor.dimensions)


def read_value(value, folder):
    kind, shape = type_of(value.type)
    if value.HasField("blobFileValue"):
        with (folder / value.blobFileValue.fileName.removeprefix("@model_path/")).open("rb") as file:
            file.seek(value.blobFileValue.offset)
            sentinel, _, size, start = struct.unpack("<IIQQ", file.read(24))
            assert sentinel == 0xDEADBEEF
            file.seek(start)
            return _from_bytes(file.read(size), kind, shape)
    tensor = value.immediateValue.tensor
    field = tensor.WhichOneof("value")
    if field == "bytes":
        return _from_bytes(tensor.bytes.values, kind, shape)
    return np.array(list(getattr(tensor, field).values), DTYPES[kind]).reshape(shape)


def _from_bytes(data, kind, shape):
    if kind != "INT4":
        return np.frombuffer(data, DTYPES[kind]).reshape(shape)
    packed = np.frombuffer(data, np.int8)
    # The low half of each byte comes first; shifting right restores the sign.
    return np.stack([packed << 4 >> 4, packed >> 4], axis=-1).reshape(-1)[: np.prod(shape)].reshape(shape)
