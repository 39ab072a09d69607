"""Text from a file or a pipe, in whichever encoding it was saved."""

import os
from collections.abc import Iterator
from io import BufferedIOBase

from mlx_engines.g2p.text import textfile


def read_text(source: str | os.PathLike[str] | BufferedIOBase) -> Iterator[str]:
    """Fragments to give to `stream`. From an open binary stream, each comes as soon as it has arrived."""
    if isinstance(source, str | os.PathLike):
        return textfile.read_text(source)
    return textfile.decode_stream(iter(lambda: source.read1(65536), b""), str(getattr(source, "name", "the input")))
