"""Writing a bundle, tensor by tensor."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from mlx_engines.bundles.bundle import Bundle, describe_file
from mlx_engines.bundles.manifest import MANIFEST_NAME, Manifest, TensorEntry
from mlx_engines.bundles.staging import staged_folder
from mlx_engines.errors import BundleError, OutputError

SHARD_BYTES = 256 * 2**20  # bounds the memory that a conversion holds


class BundleWriter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._tensors: dict[str, TensorEntry] = {}
        self._pending: dict[str, dict[str, np.ndarray]] = {}
        self._shards: Counter[str] = Counter()

    def add_tensor(self, name: str, entry: TensorEntry, stored: Mapping[str, np.ndarray]) -> None:
        component = name.partition(".")[0]
        self._tensors[name] = entry
        pending = self._pending.setdefault(component, {})
        pending.update(stored)
        if sum(array.nbytes for array in pending.values()) >= SHARD_BYTES:
            self._write_shard(component)

    def add_file(self, name: str, data: bytes) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def add_json(self, name: str, content: Any) -> None:
        self.add_file(name, json.dumps(content, ensure_ascii=False, indent=1).encode())

    def adopt(self, bundle: Bundle, component: str, names: Sequence[str]) -> None:
        """Copies a component's files from another bundle: all of them, or none if one is damaged."""
        for name, path in [(name, bundle.file(name)) for name in names]:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, self.folder / name)
        tensors = bundle.manifest.tensors
        self._tensors |= {name: entry for name, entry in tensors.items() if name.partition(".")[0] == component}

    def shape(self, name: str) -> tuple[int, ...]:
        """Of a tensor that has been added or adopted."""
        return self._tensors[name].shape

    def drop(self, component: str) -> None:
        """Takes back a component's tensors, written or waiting, and the files that are named after it."""
        self._tensors = {name: entry for name, entry in self._tensors.items() if name.partition(".")[0] != component}
        self._pending.pop(component, None)
        del self._shards[component]
        for path in [*self.folder.glob(f"{component}.*"), *self.folder.glob(f"{component}-*.safetensors")]:
            path.unlink()

    def written(self) -> list[str]:
        """The names of all files so far, once waiting tensors are in theirs."""
        for component in list(self._pending):
            self._write_shard(component)
        return [path.relative_to(self.folder).as_posix() for path in sorted(self.folder.rglob("*")) if path.is_file()]

    def finish(self, **description: Any) -> None:
        """Writes the manifest, which lists every file in the folder; `description` gives its other fields."""
        files = {name: describe_file(self.folder / name) for name in self.written()}
        self.add_file(MANIFEST_NAME, Manifest(**description, tensors=self._tensors, files=files).to_json())

    def _write_shard(self, component: str) -> None:
        self._shards[component] += 1
        suffix = "" if self._shards[component] == 1 else f"-{self._shards[component]}"
        self.add_file(f"{component}{suffix}.safetensors", safetensors.numpy.save(self._pending.pop(component)))


@contextmanager
def writing_bundle(target: Path) -> Iterator[BundleWriter]:
    check_replaceable(target)
    with staged_folder(target) as folder:
        yield BundleWriter(folder)


def check_replaceable(target: Path) -> None:
    """Only an empty folder, or a bundle with nothing of the user's in it, is ever overwritten."""
    if not os.path.exists(target):  # noqa: PTH110 (Path.exists raises on an overlong name)
        return
    if not target.is_dir():
        raise OutputError(f"{target} is a file, and a bundle is a folder; choose another output")
    try:
        ours = {MANIFEST_NAME, *Bundle.open(target).manifest.files}
    except BundleError:
        ours = set()
    for path in target.rglob("*"):
        name = path.relative_to(target).as_posix()
        if not path.is_dir() and name not in ours and path.name != ".DS_Store":
            raise OutputError(f"{target} holds {name!r}, which replacing it would delete; choose another output")
