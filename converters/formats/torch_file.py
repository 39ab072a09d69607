"""Reads what `torch.save` wrote, in the zip format or the legacy one, without torch."""

import io
import os
import struct
import zipfile
import zlib
from functools import partial

from mlx_engines.converters.formats.file_window import MAX_READ, Damaged, Refused, Window, reading
from mlx_engines.converters.formats.safe_pickle import MAX_STEPS, load_pickle
from mlx_engines.converters.formats.torch_tensors import TensorBuilder
from mlx_engines.converters.tensors import LazyTensor
from mlx_engines.errors import CheckpointError

_ZIP_SIGNATURE = b"PK\x03\x04"
_ZIP_LOCAL_HEADER = struct.Struct("<4s22xHH")
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_LEGACY_VERSION = 1001
_MAX_NAME = 512
_BIG_ENDIAN = "it was saved on a big-endian machine; load and save it again with torch"


def read_torch(path: str | os.PathLike[str], *, offset: int = 0, size: int | None = None) -> object:
    """The saved tree, with a LazyTensor for each tensor. `offset` and `size` select a part of the file."""
    name = repr(os.fspath(path))
    with reading(name):
        return read_torch_window(Window.open(path).part(offset, size), name)


def read_torch_window(file: Window, name: str) -> object:
    with reading(name):
        start = file.read_at(0, min(file.size, 64))
        if _is_zip_header(start[:4]):
            return _read_zip(file, TensorBuilder(name))
        if _LEGACY_MAGIC.to_bytes(10, "little") in start or str(_LEGACY_MAGIC).encode() in start:
            return _read_legacy(file, TensorBuilder(name))
        if start.startswith(b"version https://git-lfs"):
            raise CheckpointError(f"{name} is a Git LFS pointer; run `git lfs pull` to get the checkpoint")
        raise CheckpointError(f"{name} is not a file that torch.save wrote; check the path, or download it again")


def state_dict(tree: object) -> dict[str, LazyTensor]:
    """Every tensor in the tree, named by its keys and indices joined with dots. Other values are left out."""
    tensors: dict[str, LazyTensor] = {}
    visits = 0
    pending: list[tuple[tuple[str, ...], object]] = [((), tree)]
    while pending:
        path, node = pending.pop()
        if isinstance(node, LazyTensor):
            name = ".".join(path)
            if name in tensors:
                raise CheckpointError(f"the checkpoint has two tensors named {name!r}; save the state_dict alone")
            tensors[name] = node
        elif isinstance(node, dict | list | tuple):
            # A pickle's containers can be shared or hold themselves, so a small file can be an endless tree.
            visits += len(node)
            if visits > MAX_STEPS or len(path) > 32:
                raise CheckpointError("the checkpoint is nested too deeply or too widely; save the state_dict alone")
            children = node.items() if isinstance(node, dict) else enumerate(node)
            pending += [
                ((*path, _name_part(key)), child)
                for key, child in children
                if isinstance(child, LazyTensor | dict | list | tuple)
            ][::-1]
    return tensors


def _is_zip_header(signature: bytes) -> bool:
    """GPT-SoVITS writes two digits, its version, over the first two bytes."""
    return signature == _ZIP_SIGNATURE or (signature[:2].isdigit() and signature[2:] == _ZIP_SIGNATURE[2:])


def _name_part(key: object) -> str:
    if len(str(key)) > _MAX_NAME:
        raise CheckpointError(f"the checkpoint has a key of over {_MAX_NAME} characters; save the state_dict alone")
    return str(key)


def _read_zip(file: Window, builder: TensorBuilder) -> object:
    try:
        with zipfile.ZipFile(file) as archive:
            # Every record is in one folder, named after the file as it was first saved.
            records = {info.filename.partition("/")[2]: info for info in archive.infolist()}
    except zipfile.BadZipFile as error:
        raise Damaged(f"its zip directory is truncated or unreadable ({error})") from error

    def locate(name: str) -> tuple[Window, int | None]:
        if name not in records:
            raise Damaged(f"it has no record {name!r}")
        info = records[name]
        if info.compress_type != zipfile.ZIP_STORED:
            raise Refused(f"its record {name!r} is compressed, which torch.save never does; use the original file")
        signature, *lengths = _ZIP_LOCAL_HEADER.unpack(file.read_at(info.header_offset, _ZIP_LOCAL_HEADER.size))
        if not _is_zip_header(signature):
            raise Damaged(f"the header of its record {name!r} is missing")
        # torch writes a CRC of 0 when told not to compute them.
        return file.part(info.header_offset + _ZIP_LOCAL_HEADER.size + sum(lengths), info.file_size), info.CRC or None

    def read(name: str) -> bytes:
        window, crc = locate(name)
        data = window.read()
        if crc not in (None, zlib.crc32(data)):
            raise Damaged(f"its record {name!r} fails its CRC check")
        return data

    if "constants.pkl" in records:
        raise Refused("it is a TorchScript program; save the model's state_dict with torch.save")
    if "byteorder" in records and read("byteorder") != b"little":
        raise Refused(_BIG_ENDIAN)
    tree = load_pickle(io.BytesIO(read("data.pkl")), builder.allowed(), builder.storage)
    for key, storage in builder.storages.items():
        storage.data, storage.unchecked_crc = locate(f"data/{key}")
        if storage.data.size != storage.nbytes:
            raise Damaged(f"storage {key!r} has {storage.data.size} bytes and should have {storage.nbytes}")
    return tree


def _read_legacy(file: Window, builder: TensorBuilder) -> object:
    """Five pickles in a row, then each storage as an element count and its bytes. There is no checksum."""
    head = io.BytesIO(file.read_at(0, min(file.size, MAX_READ)))
    load = partial(load_pickle, head, builder.allowed(), builder.storage)
    if (load(), load()) != (_LEGACY_MAGIC, _LEGACY_VERSION):
        raise Damaged("its header is not that of a torch file")
    if not load()["little_endian"]:
        raise Refused(_BIG_ENDIAN)
    tree, keys = load(), load()
    if not all(isinstance(key, str) for key in keys) or sorted(keys) != sorted(builder.storages):
        raise Damaged("its list of storages differs from those that its tensors use")
    position = head.tell()
    for key in keys:
        storage = builder.storages[key]
        if int.from_bytes(file.read_at(position, 8), "little") * storage.dtype.itemsize != storage.nbytes:
            raise Damaged(f"storage {key!r} has the wrong length")
        storage.data = file.part(position + 8, storage.nbytes)
        position += 8 + storage.nbytes
    return tree
