"""A bundle's networks as CoreML packages, in a folder that appears whole or not at all."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlx_engines.bundles.bundle import Bundle, is_bundle
from mlx_engines.bundles.manifest import AFFINE_BITS
from mlx_engines.bundles.staging import staged_folder
from mlx_engines.errors import InputError, OutputError
from mlx_engines.loading import registry
from mlx_engines.loading.cache import open_bundle
from mlx_engines.loading.coreml.write import check_exportable, write_packages
from mlx_engines.loading.resolve import DEFAULT_PRECISION, PathLike, check_precision, find_source
from mlx_engines.runtime.coreml import DESCRIPTION_NAME


@dataclass(frozen=True)
class PackageReport:
    name: str
    size: int  # bytes
    weights: str
    compute: dict[str, str]  # by component


@dataclass(frozen=True)
class ExportReport:
    path: Path
    quantize: str
    size: int  # bytes, of the whole folder
    packages: tuple[PackageReport, ...]


def export_coreml(
    model: PathLike,
    *,
    output: PathLike,
    quantize: str | None = None,
    compute: Mapping[str, str] | None = None,
    accept_license: bool = False,
) -> ExportReport:
    """Write CoreML packages and their description. `model` is a bundle, or anything else that `load` takes.

    `quantize` is by default a bundle's own precision, and otherwise int8. `compute` sets a component's arithmetic
    to "fp16" or "fp32".
    """
    check_precision(quantize)
    for name, precision in (compute or {}).items():
        if precision not in ("fp16", "fp32"):
            raise InputError(f"{name!r:.40} must compute in fp16 or fp32, not {precision!r:.40}")
    named = registry.FAMILIES.get(os.fspath(model))
    family, origin = find_source(named, None if named else model)
    check_exportable(family)
    target = Path(os.fspath(output)).expanduser()
    _check_replaceable(target)
    if isinstance(origin, Path) and is_bundle(origin):
        bundle = Bundle.open(origin)
        if target.resolve().is_relative_to(bundle.path.resolve()):
            raise OutputError(f"{target} lies in the bundle; choose another output, or use `speech convert --coreml`")
        quantize = quantize or bundle.manifest.quantize
    else:
        quantize = quantize or DEFAULT_PRECISION
        bundle = open_bundle(model, None, source_precision(quantize), accept_license=accept_license)[1]
    with staged_folder(target) as folder:
        description = write_packages(bundle, folder, quantize, compute)
    return _report(target, description)


def source_precision(quantize: str) -> str:
    """The precision of a bundle to export from, so that no weight is rounded coarsely twice."""
    return "fp16" if quantize in AFFINE_BITS else quantize


def _check_replaceable(target: Path) -> None:
    """Only an empty folder, or an export with nothing of the user's in it, is ever overwritten."""
    if not os.path.exists(target):  # noqa: PTH110 (Path.exists raises on an overlong name)
        return
    if not target.is_dir():
        raise OutputError(f"{target} is a file, and an export is a folder; choose another output")
    try:
        ours = {DESCRIPTION_NAME, *json.loads((target / DESCRIPTION_NAME).read_bytes())["files"]}
    except (OSError, ValueError, LookupError, TypeError):
        ours = set()
    for path in target.rglob("*"):
        name = path.relative_to(target).as_posix()
        if not path.is_dir() and name not in ours and path.name != ".DS_Store":
            raise OutputError(f"{target} holds {name!r}, which replacing it would delete; choose another output")


def _report(target: Path, description: Mapping[str, Any]) -> ExportReport:
    files = description["files"]
    packages: dict[str, PackageReport] = {}
    for name, component in description["components"].items():
        package = component["package"]
        size = sum(size for file, size in files.items() if file.startswith(f"{package}/"))
        packages.setdefault(package, PackageReport(package, size, component["weights"], {}))
        packages[package].compute[name] = component["compute"]
    total = sum(files.values()) + (target / DESCRIPTION_NAME).stat().st_size
    return ExportReport(target, description["quantize"], total, tuple(packages.values()))
