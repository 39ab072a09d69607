"""Where encoded bytes come from: a path, an open file or a pipe, as one file that a decoder can seek in."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from mlx_engines.errors import InputError

Source = str | os.PathLike[str] | BinaryIO

# What a stream may hold for each second that is allowed: eight channels of floats at 96 kHz. Tags come on top.
_BYTES_PER_SECOND = 8 * 4 * 96_000
_TAG_BYTES = 2**25


class Unreadable(Exception):
    """The cause and the way out, for a message that names the file."""


def too_long(limit: float) -> Unreadable:
    return Unreadable(f"it is longer than the limit of {limit:g} s; cut it shorter")


@contextmanager
def seekable_file(source: Source, limit: float) -> Iterator[BinaryIO]:
    """A pipe or an open file is copied first, from where it stands, unless it must be over `limit` seconds."""
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            if "\0" in os.fspath(source):
                raise Unreadable("its name holds a null character")
            path = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib raises on an unknown user)
            source = stack.enter_context(path.open("rb"))
            if path.is_file() and path.parts[1:2] != ("dev",) and not _large_tag(os.pread(source.fileno(), 10, 0)):
                yield source
                return
        if not hasattr(source, "read") or not isinstance(source.read(0), bytes):
            raise InputError(f"audio must be a path or a file opened in binary mode, not {type(source).__name__}")
        copy = stack.enter_context(tempfile.TemporaryFile(prefix="mlx-engines-"))
        head = source.read(10)
        if not (tag := _large_tag(head)):
            copy.write(head)
        while tag and (data := source.read(min(tag, 2**20))):
            tag -= len(data)
        while data := source.read(2**20):
            copy.write(data)
            if copy.tell() > limit * _BYTES_PER_SECOND + _TAG_BYTES:
                raise too_long(limit)
        copy.flush()
        yield copy


def _large_tag(head: bytes) -> int:
    """The size of a leading ID3 tag that must be left out, or 0. FFmpeg takes whatever follows a large one for MP3."""
    size = sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:10])))
    return size if head.startswith(b"ID3") and size > 2**18 else 0
