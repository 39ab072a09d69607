"""The tuned model as an ordinary bundle, and its adapter. For the worker thread."""

import shutil
import zlib
from dataclasses import fields
from pathlib import Path

import mlx.core as mx
import numpy as np
import safetensors

from mlx_engines.bundles.manifest import AFFINE_BITS, TensorEntry
from mlx_engines.bundles.writer import BundleWriter, writing_bundle
from mlx_engines.contract.training import Changes
from mlx_engines.converters.quantize import encode
from mlx_engines.loading.coreml.write import IN_BUNDLE
from mlx_engines.tasks.finetuning.base import Base, matching
from mlx_engines.tasks.finetuning.files import save_arrays
from mlx_engines.tasks.finetuning.student import Student

_FP16_LIMIT = float(np.finfo(np.float16).max) / 2


def write_tuned(base: Base, student: Student, changes: Changes, output: Path) -> None:
    """Every other tensor and file is the base's, as are its licence and provenance."""
    bundle, tensors = base.bundle, base.bundle.manifest.tensors
    gone = {*changes.tensors, *matching(bundle, changes.dropped)}
    with writing_bundle(output) as writer:
        for file_name in bundle.weight_files:
            with safetensors.safe_open(bundle.file(file_name, hash_once=True), "numpy") as file:
                for name in (name for name in file.keys() if name in tensors and name not in gone):  # noqa: SIM118
                    if name in student.adapters or name in student.whole:
                        _add(writer, name, student.tensor(name), tensors[name].precision)
                    else:
                        stored = {key: file.get_tensor(key) for key in tensors[name].stored(name)}
                        writer.add_tensor(name, tensors[name], stored)
        for name, tensor in changes.tensors.items():
            _add(writer, name, tensor, "fp32")
        for name in bundle.manifest.files.keys() - bundle.weight_files:
            # CoreML packages, and the records by which components are shared, describe the base's weights.
            if not name.startswith(f"{IN_BUNDLE}/") and not name.endswith(".origin.json"):
                (writer.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(bundle.file(name), writer.folder / name)
        for name, content in changes.json_files.items():
            writer.add_json(name, content)
        described = {field.name for field in fields(bundle.manifest)} - {"tensors", "files"}
        writer.finish(**{name: getattr(bundle.manifest, name) for name in described} | dict(changes.manifest))


def _add(writer: BundleWriter, name: str, tensor: mx.array, precision: str) -> None:
    """Most of what training changes is smaller than a step of the base's grid, and plain rounding would undo it.

    So a quantised tensor is rounded stochastically, and to 8 bits: at 4, that would add more noise than change.
    """
    array = np.array(tensor.astype(mx.float32))
    precision = "int8" if precision in AFFINE_BITS else precision
    entry = TensorEntry(array.shape, "fp32" if np.abs(array).max() > _FP16_LIMIT else precision)
    stored, _ = encode(name, array, entry, np.random.default_rng(zlib.crc32(name.encode())))
    writer.add_tensor(name, entry, stored)


def write_adapter(base: Base, student: Student, path: Path) -> None:
    manifest = base.bundle.manifest
    record = {
        "base": {name: getattr(manifest, name) for name in ("variant", "source", "revision", "quantize", "license")},
        "scales": {name: adapter.scale for name, adapter in student.adapters.items()},
    }
    save_arrays(path, student.values, record)
