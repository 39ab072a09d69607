"""The data as examples on disk. Each is computed once, and known by all that went into it."""

import hashlib
import importlib.metadata
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import mlx.core as mx
import numpy as np
import safetensors.numpy

from mlx_engines.bundles.bundle import describe_file
from mlx_engines.contract.training import Arrays, Clip, Learner, Setup
from mlx_engines.errors import InputError
from mlx_engines.loading.build import Loaded
from mlx_engines.runtime import device, worker
from mlx_engines.tasks.finetuning.base import Base
from mlx_engines.tasks.finetuning.clips import ClipReader
from mlx_engines.tasks.finetuning.files import read_record, save_arrays
from mlx_engines.tasks.finetuning.report import DataReport, LeftOut, TrainingProgress
from mlx_engines.tasks.finetuning.sources import Entry

_MOST_HELD_OUT = 16


@dataclass(frozen=True)
class Example:
    entry: Entry
    path: Path
    seconds: float

    def load(self) -> Arrays:
        return {name: mx.array(array) for name, array in safetensors.numpy.load_file(self.path).items()}


@dataclass(frozen=True)
class Dataset:
    training: Sequence[Example]  # the longest first
    held_out: Sequence[Example]
    left_out: Sequence[LeftOut]

    def report(self) -> DataReport:
        seconds = [sum(example.seconds for example in group) for group in (self.training, self.held_out)]
        return DataReport(len(self.training), seconds[0], len(self.held_out), seconds[1], tuple(self.left_out))


def prepare(
    entries: Sequence[Entry | LeftOut],
    base: Base,
    folder: Path,
    held_out: int | None,
    progress: Callable[[TrainingProgress], None],
) -> Dataset:
    maker, started = _Maker(base, folder), time.monotonic()
    examples: dict[str, Example] = {}
    left_out = [entry for entry in entries if isinstance(entry, LeftOut)]
    usable = [entry for entry in entries if isinstance(entry, Entry)]
    for done, entry in enumerate(usable, 1):
        try:
            content = describe_file(entry.path).sha256
        except OSError as error:
            left_out.append(LeftOut(entry.name, f"it cannot be read: {error.strerror}"))
            continue
        try:
            if content in examples:
                raise InputError(f"it is the same audio as {examples[content].entry.name}")
            examples[content] = maker.example(entry, content)
        except InputError as error:
            left_out.append(LeftOut(entry.name, str(error).replace(str(entry.path), "the clip")))
        left = (time.monotonic() - started) / done * (len(usable) - done)
        progress(TrainingProgress("preparing", done, len(usable), left))
    if not examples:
        reasons = "; ".join(f"{clip.clip}: {clip.reason}" for clip in left_out[:3]) or "the data names no clips"
        more = f"; and {len(left_out) - 3} more" if len(left_out) > 3 else ""
        raise InputError(f"there is no clip to train on ({reasons}{more})")
    count = min(_MOST_HELD_OUT, (len(examples) + 5) // 10) if held_out is None else held_out
    if count >= len(examples):
        raise InputError(f"holding out {count} of the {len(examples)} usable clips leaves none to train on")
    # By their hashes, so that the same clips are held out whatever the seed, their order or the table's form.
    shuffled = [examples[content] for content in sorted(examples)]
    return Dataset(sorted(shuffled[count:], key=lambda example: -example.seconds), shuffled[:count], left_out)


class _Maker:
    """It loads the model only if an example is missing."""

    def __init__(self, base: Base, folder: Path) -> None:
        self._base, self._folder = base, folder
        self._origin = importlib.metadata.version("mlx-engines"), base.digest, base.part_names

    def example(self, entry: Entry, content: str) -> Example:
        origin = ascii((self._origin, content, entry.text.split(), entry.language))
        path = self._folder / f"{hashlib.sha256(origin.encode()).hexdigest()[:32]}.safetensors"
        if (record := read_record(path)) is None:
            clip = self._reader.read(entry)
            record = {"seconds": clip.audio.duration}
            save_arrays(path, worker.run(partial(self._compute, clip)), record)
        return Example(entry, path, record["seconds"])

    def _compute(self, clip: Clip) -> dict[str, np.ndarray]:
        with device.running_on(device.choose(self._base.device)):
            arrays = {name: np.array(array) for name, array in self._learner.example(clip).items()}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise InputError("the model's encoders give NaN or infinite values for it")
        return arrays

    @cached_property
    def _reader(self) -> ClipReader:
        return ClipReader(self._base.family, self._base.bundle, self._base.training)

    @cached_property
    def _learner(self) -> Learner[Any]:
        base = self._base
        loaded: Loaded[Any] = Loaded(base.family, base.bundle, base.device, {}, dtype="float32")
        return base.training.learner(Setup(loaded.network, loaded.engine, base.bundle, base.part_names))
