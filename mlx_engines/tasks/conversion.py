"""`convert`: an upstream checkpoint to a bundle, with CoreML packages on request."""

import os
import tempfile
from functools import partial
from pathlib import Path

from mlx_engines.bundles.bundle import Bundle, is_bundle
from mlx_engines.bundles.catalog.entry import CatalogEntry
from mlx_engines.contract.spec import Family
from mlx_engines.errors import InputError
from mlx_engines.loading import registry
from mlx_engines.loading.conversion import ConversionReport, accept_licenses, write_bundle
from mlx_engines.loading.coreml.write import IN_BUNDLE, check_exportable, write_packages
from mlx_engines.loading.resolve import DEFAULT_PRECISION, PathLike, check_precision, find_source
from mlx_engines.tasks.coreml import source_precision


def convert(
    engine: str,
    source: PathLike | None = None,
    *,
    output: PathLike,
    quantize: str | None = None,
    coreml: bool = False,
    accept_license: bool = False,
) -> ConversionReport:
    """Write a bundle. `source` is an upstream checkpoint or a catalog name; by default, the engine's default model.

    `coreml` adds the packages that `export_coreml` would write, in the bundle's folder `coreml`.
    """
    check_precision(quantize)
    spec, origin = find_source(registry.find(engine), source)
    if isinstance(origin, Path) and is_bundle(origin):
        raise InputError(f"{origin} is a bundle already; convert the upstream checkpoint instead")
    if accept_license:
        accept_licenses(spec, origin)
    quantize = quantize or DEFAULT_PRECISION
    packages = partial(_add_packages, spec, origin, quantize) if coreml else None
    return write_bundle(spec, origin, Path(os.fspath(output)).expanduser(), quantize, packages)


def _add_packages(spec: Family, origin: CatalogEntry | Path, quantize: str, folder: Path) -> None:
    check_exportable(spec)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        source = write_bundle(spec, origin, Path(scratch, "source"), source_precision(quantize))
        (folder / IN_BUNDLE).mkdir()
        write_packages(Bundle.open(source.path), folder / IN_BUNDLE, quantize)
