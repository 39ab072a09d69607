"""Converted bundles under `MLX_ENGINES_HOME`, shared safely between processes."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mlx_engines.bundles.bundle import Bundle, is_bundle
from mlx_engines.bundles.home import home
from mlx_engines.bundles.manifest import PRECISIONS
from mlx_engines.bundles.staging import remove_folder
from mlx_engines.errors import OutputError


def root() -> Path:
    return home("bundles")


def folder(name: str, quantize: str) -> Path:
    return root() / f"{name}.{quantize}"


def checkpoint_name(files: Iterable[Path]) -> str:
    """A cache name for a local checkpoint, which changes whenever one of its files does."""
    paths = list(files)
    stamps = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    stem = re.sub(r"[^\w-]", "_", paths[0].stem)[:48]
    return f"{stem}-{hashlib.sha256(ascii(stamps).encode()).hexdigest()[:12]}"


def get(name: str, quantize: str, build: Callable[[Path], object]) -> Bundle:
    """The cached bundle. When it is missing, exactly one process calls `build` with the path to write."""
    path = folder(name, quantize)
    if not is_bundle(path):
        with locked(path):
            if not is_bundle(path):
                if path.exists():
                    remove_folder(path)
                build(path)
    return Bundle.open(path)


def entries() -> list[tuple[str, str]]:
    """The name and precision of every cached bundle."""
    found = [path.name.rpartition(".") for path in sorted(root().glob("[!.]*")) if path.is_dir()]
    return [(name, quantize) for name, _, quantize in found if quantize in PRECISIONS]


def remove(name: str, quantize: str) -> None:
    path = folder(name, quantize)
    with locked(path):
        if path.exists():
            remove_folder(path)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    import filelock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_name(f".{path.name}.lock")):
            yield
    except OSError as error:
        raise OutputError(
            f"cannot write to the cache {path.parent}: {error.strerror}; set MLX_ENGINES_HOME to another folder"
        ) from error
