"""Reading a bundle. No file is used before it has been checked against the manifest."""

import hashlib
import json
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mlx_engines.bundles.manifest import CONFIG_NAME, MANIFEST_NAME, FileEntry, Manifest
from mlx_engines.bundles.stamps import Stamp
from mlx_engines.errors import BundleError


def is_bundle(path: Path) -> bool:
    return os.path.isfile(path / MANIFEST_NAME)  # noqa: PTH113 (Path.is_file raises on an overlong name)


def describe_file(path: Path) -> FileEntry:
    with path.open("rb") as file:
        return FileEntry(os.fstat(file.fileno()).st_size, hashlib.file_digest(file, "sha256").hexdigest())


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path) -> "Bundle":
        """Reads the manifest only."""
        try:
            return cls(path.absolute(), Manifest.from_json((path / MANIFEST_NAME).read_bytes()))
        except OSError as error:
            raise BundleError(f"cannot open the bundle {path}: {MANIFEST_NAME}: {error.strerror}") from error
        except BundleError as error:
            raise BundleError(f"cannot open the bundle {path}: {error}") from error

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.manifest.files.values()) + (self.path / MANIFEST_NAME).stat().st_size

    @property
    def weight_files(self) -> list[str]:
        return [name for name in self.manifest.files if name.endswith(".safetensors") and "/" not in name]

    def only(self, component: str) -> "Bundle":
        """The same bundle, with the weight files of that component alone."""
        others = {name for name in self.weight_files if Path(name).stem.partition("-")[0] != component}
        files = {name: entry for name, entry in self.manifest.files.items() if name not in others}
        return replace(self, manifest=replace(self.manifest, files=files))

    def file(self, name: str, *, hash_once: bool = False) -> Path:
        """The path of one of the bundle's files, once its size and hash have been found right.

        With `hash_once`, a file that has not changed since it was last found right is not read.
        """
        expected = self.manifest.files.get(name)
        if expected is None:
            raise self.damaged(f"the manifest does not list {name}")
        path = self.path / name
        try:
            status = path.stat()
            if (size := status.st_size) != expected.size or not path.is_file():
                raise self.damaged(f"{name} has {size:,} bytes instead of {expected.size:,}")
            stamp = Stamp(status, expected.sha256) if hash_once else None
            if stamp and stamp.is_known():
                return path
            if describe_file(path) != expected:
                raise self.damaged(f"{name} does not match its SHA-256")
            if stamp:
                stamp.remember()
        except OSError as error:
            raise self.damaged(f"{name}: {error.strerror}") from error
        return path

    def read_json(self, name: str = CONFIG_NAME) -> Any:
        try:
            return json.loads(self._config if name == CONFIG_NAME else self.file(name).read_bytes())
        except ValueError as error:
            raise self.damaged(f"{name} is not JSON") from error

    @cached_property
    def _config(self) -> bytes:
        """Kept, since engines consult it for each utterance and the folder may be gone by then."""
        return self.file(CONFIG_NAME).read_bytes()

    def damaged(self, cause: str) -> BundleError:
        return BundleError(f"the bundle {self.path} is damaged: {cause}; delete it and convert or fetch it again")
