"""Compiled CoreML models, kept in the cache.

CoreML specialises a model for the device when it first loads it, which can take minutes, and files the result under
the path of the `.mlmodelc`. Only one that stays in its place is spared that in the next process.
"""

import hashlib
import os
import platform
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from mlx_engines.bundles import cache
from mlx_engines.bundles.home import home
from mlx_engines.bundles.staging import remove_folder, staged_folder
from mlx_engines.errors import OutputError

T = TypeVar("T")

_SOURCE = "source"  # beside a compiled model, a file that holds its package's path


def load_compiled(package: Path, compile_to: Callable[[Path], object], load: Callable[[Path], T]) -> T:
    """Compiles the package only if it, or macOS, has changed since. An unwritable cache raises `OutputError`."""
    package = package.resolve()
    folder = home("compiled") / hashlib.sha256(os.fsencode(package)).hexdigest()[:16]
    # Opening a package rewrites its manifest, which lies outside `Data`.
    files = sorted(path for path in (package / "Data").rglob("*") if path.is_file())
    if not files:
        raise FileNotFoundError(f"{package} is missing or empty")
    compiled = folder / f"{cache.checkpoint_name(files)}-{platform.release()}.mlmodelc"
    if compiled.is_dir():
        with suppress(RuntimeError):  # the system may have cleaned out a part of it
            return load(compiled)
        with cache.locked(folder), suppress(FileNotFoundError):
            remove_folder(folder)
    with cache.locked(folder):
        if not compiled.is_dir():
            with staged_folder(folder) as fresh:
                compile_to(fresh / compiled.name)
                (fresh / _SOURCE).write_bytes(os.fsencode(package))
    remove_orphans()
    return load(compiled)


def remove_orphans() -> None:
    """Deletes the compiled models whose packages are gone."""
    for source in home("compiled").glob(f"[!.]*/{_SOURCE}"):
        with suppress(OSError, OutputError):
            if not Path(os.fsdecode(source.read_bytes())).exists():
                remove_folder(source.parent)
