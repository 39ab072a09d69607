"""Keeping a run from writing over what it reads."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from mlx_engines.errors import InputError


def check_outputs(inputs: Iterable[object], outputs: Iterable[object]) -> None:
    """Refuses an output that is an input or another output. Each may be a path or an open file; others are ignored."""
    # Readers expand a tilde, and writers do not.
    expanded = (os.path.expanduser(file) if isinstance(file, str | os.PathLike) else file for file in inputs)  # noqa: PTH111
    taken = set(map(_identity, expanded))
    for output in outputs:
        identity = _identity(output)
        if identity is not None and identity in taken:
            name = os.fspath(output) if isinstance(output, str | os.PathLike) else "the output stream"
            raise InputError(f"writing {name} would overwrite another of this run's files; rename one")
        taken.add(identity)


def _identity(file: Any) -> tuple[int, int] | str | None:
    """The same for every name and descriptor of a regular file, and None for a pipe or a device."""
    with suppress(OSError, ValueError, AttributeError, TypeError):
        try:
            found = os.stat(file if isinstance(file, str | os.PathLike) else file.fileno())  # noqa: PTH116
        except FileNotFoundError:
            return str(os.path.realpath(file))
        if stat.S_ISREG(found.st_mode):
            return found.st_dev, found.st_ino
    return None
