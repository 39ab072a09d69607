"""A range of an open file, for formats that nest: tensors in a zip in a tar."""

import os
import stat
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from mlx_engines.errors import CheckpointError, SpeechError

# Parsers read whatever length a header claims; only tensor data, which goes by blocks, has reason to be longer.
MAX_READ = 16 << 20
_BLOCK = 1 << 20


class Damaged(Exception):
    """A cause, to which `reading` adds the file's name and the way out."""


class Refused(Exception):
    """The same for content that may be intact but that we will not load; it brings its own way out."""


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever a parser raises on bad bytes into one line about the file."""
    try:
        yield
    except SpeechError:
        raise
    except Refused as error:
        raise CheckpointError(f"{name} is refused: {_one_line(error)}") from error
    except Exception as error:  # zipfile, tarfile, gzip and yaml each raise many undocumented kinds
        raise CheckpointError(f"{name} is damaged: {_one_line(error)}; download it again") from error


class OpenFile:
    """Owns a descriptor until the last window on it, or tensor in it, is dropped."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        weakref.finalize(self, os.close, descriptor)


class Window:
    """Reads like a file. `blocks` and `read_at` keep no position, so threads may share them."""

    def __init__(self, file: OpenFile, start: int, size: int) -> None:
        self._file = file
        self._start = start
        self.size = size
        self._position = 0

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Window":
        try:
            file = OpenFile(os.open(path, os.O_RDONLY | os.O_NONBLOCK))  # a FIFO would block otherwise
        except OSError as error:
            raise CheckpointError(f"cannot read {os.fspath(path)!r}: {error.strerror}; check the path") from error
        status = os.fstat(file.descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise CheckpointError(f"{os.fspath(path)!r} is not a regular file; name the checkpoint file itself")
        return cls(file, 0, status.st_size)

    def part(self, offset: int, size: int | None = None) -> "Window":
        size = self.size - offset if size is None else size
        if offset < 0 or size < 0 or offset + size > self.size:
            raise Damaged(f"it is truncated (bytes {offset} to {offset + size} are wanted, of {self.size})")
        return Window(self._file, self._start + offset, size)

    def blocks(self) -> Iterator[bytes]:
        done = 0
        while done < self.size:
            block = os.pread(self._file.descriptor, min(_BLOCK, self.size - done), self._start + done)
            if not block:
                raise Damaged("it was truncated while being read")
            done += len(block)
            yield block

    def read_at(self, offset: int, size: int) -> bytes:
        if size > MAX_READ:
            raise Damaged(f"a header claims {size} bytes, and the limit is {MAX_READ}")
        return b"".join(self.part(offset, size).blocks())

    def read(self, size: int = -1, /) -> bytes:
        left = self.size - self._position
        data = self.read_at(self._position, left if size < 0 else min(size, left)) if left > 0 else b""
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            raise OSError("an offset points before the start of the file")
        self._position = position
        return position

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True


def _one_line(error: Exception) -> str:
    text = " ".join(str(error)[:400].split()) or type(error).__name__
    return "".join(character if character.isprintable() else "?" for character in text)
