"""Reads a `.nemo` file in place: a tar of a config, a torch checkpoint and the files that the config names."""

import gzip
import os
import posixpath
import tarfile
import tempfile
from collections.abc import Iterator
from typing import IO, Any, Self, cast

from mlx_engines.converters.formats.file_window import Damaged, OpenFile, Refused, Window, reading
from mlx_engines.converters.formats.plain_yaml import MAX_YAML_BYTES, load_yaml
from mlx_engines.converters.formats.torch_file import read_torch_window, state_dict
from mlx_engines.converters.tensors import LazyTensor
from mlx_engines.errors import CheckpointError, OutputError

_CONFIG = "model_config.yaml"
_WEIGHTS = "model_weights.ckpt"
_MAX_MEMBERS = 10_000
# Weights hardly compress, but causal masks do, and they are most of a small model.
_GZIP_ALLOWANCE_BYTES = 256 << 20
_MAX_GZIP_RATIO = 20


class NemoArchive:
    """A context manager. Tensors taken from it stay readable after it closes."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._name = repr(os.fspath(path))
        with reading(self._name):
            file = Window.open(path)
            if file.read_at(0, min(file.size, 2)) == b"\x1f\x8b":
                file = _gunzipped(file)
            self._members = _index(file)
        self.names = tuple(self._members)
        self.config = self._read_config()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._members = {}

    def tensors(self) -> dict[str, LazyTensor]:
        return state_dict(read_torch_window(self._member(_WEIGHTS), f"{_WEIGHTS} in {self._name}"))

    def read(self, name: str) -> bytes:
        """A member's bytes, by its name or by the `nemo:NAME` with which the config refers to it."""
        with reading(self._name):
            return b"".join(self._member(name).blocks())

    def _member(self, reference: str) -> Window:
        name = posixpath.normpath(reference.removeprefix("nemo:"))
        if name not in self.names:
            raise CheckpointError(f"{self._name} has no member {name!r}; check that it is the model's .nemo file")
        if name not in self._members:
            raise CheckpointError(f"{self._name} is closed; read it inside the `with` block")
        return self._members[name]

    def _read_config(self) -> dict[str, Any]:
        with reading(f"{_CONFIG} in {self._name}"):
            if self._member(_CONFIG).size > MAX_YAML_BYTES:
                raise Refused(f"it is over {MAX_YAML_BYTES} bytes long; use the original file")
            config = load_yaml(self.read(_CONFIG))
            if not isinstance(config, dict):
                raise Damaged("it is not a mapping")
            return config


def _index(file: Window) -> dict[str, Window]:
    members = {}
    for count, member in enumerate(_headers(file), 1):
        if count > _MAX_MEMBERS:
            raise Refused(f"it has over {_MAX_MEMBERS} members; use the original file")
        if member.isdir():
            continue
        if not member.isreg() or member.issparse():
            raise Refused(f"its member {member.name[:200]!r} is a link or a special file; use the original file")
        members[posixpath.normpath(member.name)] = file.part(member.offset_data, member.size)
    return members


def _headers(file: Window) -> Iterator[tarfile.TarInfo]:
    if file.size < tarfile.BLOCKSIZE or file.read_at(257, 5) != b"ustar":
        raise Refused("it is not a tar archive, as a .nemo file is; check the path, or download it again")
    with tarfile.open(fileobj=cast(IO[bytes], file), mode="r:") as archive:
        yield from archive
        # tarfile takes a bad or missing header for the end, and an earlier member of some name would then win.
        if any(any(block) for block in file.part(archive.offset).blocks()):
            raise Damaged(f"the tar header at byte {archive.offset} is truncated or unreadable")
        if file.size - archive.offset < tarfile.BLOCKSIZE:
            raise Damaged("it is truncated before the end of the tar archive")


def _gunzipped(file: Window) -> Window:
    """A nameless temporary copy: gzip cannot seek, and nothing is left behind if the process is killed."""
    limit = _GZIP_ALLOWANCE_BYTES + _MAX_GZIP_RATIO * file.size
    try:
        with tempfile.TemporaryFile() as copy, gzip.GzipFile(fileobj=cast(IO[bytes], file), mode="rb") as source:
            while block := source.read(1 << 20):
                if copy.tell() + len(block) > limit:
                    raise Refused(f"it unpacks to over {limit} bytes; if you trust it, gunzip it first")
                copy.write(block)
            copy.flush()
            return Window(OpenFile(os.dup(copy.fileno())), 0, copy.tell())
    except EOFError as error:
        raise Damaged("its gzip stream is truncated") from error
    except gzip.BadGzipFile:
        raise
    except OSError as error:
        raise OutputError(f"cannot unpack the archive: {error.strerror}; free some space, or set TMPDIR") from error
