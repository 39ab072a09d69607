"""A run's files beside its bundle. Each is written whole or not at all."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from filelock import FileLock, Timeout

from mlx_engines.bundles import cache
from mlx_engines.bundles.bundle import is_bundle
from mlx_engines.bundles.writer import check_replaceable
from mlx_engines.errors import OutputError

_MARKER = ".finetune"


@dataclass(frozen=True)
class RunFiles:
    bundle: Path

    @property
    def adapter(self) -> Path:
        return self.bundle.with_name(f"{self.bundle.name}.adapter.safetensors")

    @property
    def work(self) -> Path:
        return self.bundle.with_name(f"{self.bundle.name}.training")

    @property
    def checkpoint(self) -> Path:
        return self.work / "checkpoint.safetensors"

    @property
    def examples(self) -> Path:
        return self.work / "examples"

    @property
    def sample(self) -> Path:
        return self.work / "sample.wav"

    def check_apart_from(self, kept: Path, role: str) -> None:
        """The output may neither be nor hold the user's data or a model, nor lie in a model's folder."""
        kept = kept.resolve()
        if self.bundle.exists() and any(map(self.bundle.samefile, (kept, *kept.parents))):
            raise OutputError(f"writing {self.bundle} would replace {role}; choose another output")
        if is_bundle(kept) and any(path.exists() and path.samefile(kept) for path in self.bundle.parents):
            raise OutputError(f"{self.bundle} is inside {role}; choose another output")

    def check_writable(self) -> None:
        if self.bundle.is_relative_to(cache.root().resolve()):
            raise OutputError(f"{self.bundle} is in the cache of models; choose another output")
        check_replaceable(self.bundle)
        if self.work.exists() and not (self.work / _MARKER).exists() and any(self.work.iterdir()):
            raise OutputError(f"{self.work} is needed for this run's files, and holds others; choose another output")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        try:
            self.work.mkdir(parents=True, exist_ok=True)
            (self.work / _MARKER).touch()
            self.examples.mkdir(exist_ok=True)
            with FileLock(self.work / "lock", timeout=0):
                yield
        except Timeout as error:
            raise OutputError(f"another run is writing {self.bundle}; wait for it, or choose another output") from error
        except BrokenPipeError:
            raise
        except OSError as error:
            raise OutputError(f"cannot write {error.filename or self.work}: {error.strerror or error}") from error


def save_arrays(path: Path, arrays: Mapping[str, Any], record: Mapping[str, Any]) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        values = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        safetensors.numpy.save_file(values, partial, {"record": json.dumps(record)})
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except safetensors.SafetensorError as error:
        raise OutputError(f"cannot write {path}: {error}") from error
    finally:
        partial.unlink(missing_ok=True)


def read_record(path: Path) -> dict[str, Any] | None:
    """None for a file that is missing or damaged."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return dict(json.loads(file.metadata()["record"]))
    except (OSError, safetensors.SafetensorError, LookupError, TypeError, ValueError):
        return None
