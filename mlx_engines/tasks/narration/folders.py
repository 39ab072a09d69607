"""The folders that a narration writes in, with failures as `OutputError`."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mlx_engines.errors import OutputError

_ADVICE = {
    errno.ENOENT: "create the folder above it or choose another place",
    errno.EEXIST: "a folder needs that name, so choose another",
}


@contextmanager
def made_folder(folder: Path) -> Iterator[None]:
    """A new one is removed again if the block leaves it empty."""
    with reported(folder):
        is_new = not folder.exists()
        folder.mkdir(exist_ok=True)
    try:
        yield
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = _ADVICE.get(error.errno or 0, "free some space or choose another place")
        raise OutputError(f"cannot write {folder}: {error.strerror}; {advice}") from error
