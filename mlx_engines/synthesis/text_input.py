"""Text from a caller, or from a file or a pipe in whichever encoding it was saved."""

import os
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from typing import Any

from mlx_engines.errors import InputError
from mlx_engines.g2p.text import textfile
from mlx_engines.g2p.types import Block, Flush

Text = str | Iterable[str | Block | Flush]


def checked_text(text: Text) -> Text:
    if isinstance(text, bytes | bytearray) or not isinstance(text, Iterable):
        raise InputError(f"the text must be a string or an iterable of strings, not {type(text).__name__}")
    return text


def fragments_of(text: Text) -> Iterable[str | Block | Flush]:
    """A string is one fragment, and not one for each character."""
    return [text] if isinstance(text, str) else checked_text(text)


@dataclass(frozen=True)
class TextFile(os.PathLike[str]):
    """A path that takes its encoding along to whatever reads it with `read_text`."""

    path: str
    encoding: str | None = None

    def __fspath__(self) -> str:
        return self.path

    __str__ = __fspath__


@dataclass(frozen=True)
class _StreamText(Generator[str, None, None]):
    """Fragments that know their stream's descriptor, so that `narrate` can refuse to write over the file behind it."""

    stream: BufferedIOBase
    fragments: Generator[str, None, None]

    def fileno(self) -> int:
        return self.stream.fileno()

    def send(self, value: None) -> str:
        return self.fragments.send(value)

    def throw(self, *error: Any) -> str:
        return self.fragments.throw(*error)


def read_text(source: str | os.PathLike[str] | BufferedIOBase, *, encoding: str | None = None) -> Iterator[str]:
    """Fragments to give to `stream`. From an open binary stream, each comes as soon as it has arrived.

    Args:
        source: A file's path, or a binary stream such as `sys.stdin.buffer`.
        encoding: One of Python's codecs, such as "cp1250". By default it is detected, with a warning if in doubt.
    """
    if encoding is None and isinstance(source, TextFile):
        encoding = source.encoding
    textfile.check_encoding(encoding)
    if isinstance(source, str | os.PathLike):
        return textfile.read_text(source, encoding)
    name = str(getattr(source, "name", "the input"))
    return _StreamText(source, textfile.decode_stream(iter(lambda: source.read1(65536), b""), name, encoding))
