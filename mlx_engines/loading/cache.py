"""Models in the catalog and in the cache."""

import os
from dataclasses import dataclass
from pathlib import Path

from mlx_engines.bundles import cache, catalog, sharing
from mlx_engines.bundles.bundle import Bundle, is_bundle
from mlx_engines.bundles.catalog.entry import CatalogEntry
from mlx_engines.contract.spec import EngineSpec, Family
from mlx_engines.errors import BundleError, InputError
from mlx_engines.loading import registry
from mlx_engines.loading.conversion import accept_licenses, write_bundle
from mlx_engines.loading.resolve import DEFAULT_PRECISION, PathLike, check_precision, find_source
from mlx_engines.options import suggest
from mlx_engines.runtime import compiled_models


@dataclass(frozen=True)
class ModelInfo:
    name: str
    engine: str
    languages: tuple[str, ...]
    license: str
    cached: dict[str, int]  # bytes by precision
    # These are None for a model that is not from the catalog.
    download_size: int | None = None  # bytes, to the nearest MB
    download_is_estimate: bool | None = None
    memory: int | None = None  # bytes; always an estimate, for int8 on a GPU
    clones: bool | None = None


def open_bundle(
    engine: PathLike | None,
    model: PathLike | None,
    quantize: str | None,
    language: str | None = None,
    accept_license: bool = False,
) -> tuple[Family, Bundle]:
    """The bundle that the arguments of `load` mean, downloaded and converted if this is its first use."""
    check_precision(quantize)
    if engine is not None and model is None and os.fspath(engine) not in registry.FAMILIES:
        engine, model = None, engine
    spec, origin = find_source(None if engine is None else registry.find(os.fspath(engine)), model, language)
    if isinstance(origin, Path) and is_bundle(origin):
        bundle = Bundle.open(origin)
        if quantize not in (None, bundle.manifest.quantize):
            raise InputError(
                f"the bundle {origin} is {bundle.manifest.quantize}; convert its checkpoint again to have {quantize}"
            )
        return spec, bundle
    name = (
        cache.checkpoint_name(spec.recipe.load().locate(origin).values()) if isinstance(origin, Path) else origin.name
    )
    precision = quantize or DEFAULT_PRECISION
    if accept_license:
        accept_licenses(spec, origin)

    def build(path: Path) -> None:
        if not isinstance(origin, Path) and origin not in catalog.LISTED:
            names = [entry.name for entry in catalog.everything()]
            if name not in names:
                raise InputError(f"the catalog has no model {name!r}; {suggest(name, names)}")
        write_bundle(spec, origin, path, precision)
        sharing.link_duplicates(path)

    return spec, cache.get(name, precision, build)


def open_voice(
    engine: PathLike | None,
    model: PathLike | None,
    quantize: str | None,
    language: str | None,
    accept_license: bool = False,
) -> tuple[EngineSpec, Bundle]:
    """`open_bundle`, for a model that must speak."""
    if isinstance(engine, str) and (named := registry.SPECS.get(engine)) and named.runs_packages:
        from mlx_engines.runtime import coreml

        coreml.check_platform(named.name, named.bundles_of or "")  # before any download
    spec, bundle = open_bundle(engine, model, quantize, language, accept_license)
    if not isinstance(spec, EngineSpec):
        raise InputError(f"{bundle.manifest.variant} does not speak; choose an engine from {', '.join(registry.SPECS)}")
    return spec, bundle


def fetch_model(model: PathLike, *, quantize: str | None = None, accept_license: bool = False) -> Path:
    """Download and convert a model, or an engine's default, ahead of use. Returns its bundle's folder."""
    return open_bundle(model, None, quantize, accept_license=accept_license)[1].path


def list_models(*, everything: bool = False) -> list[ModelInfo]:
    """The catalog's main entries and all that is cached. `everything` adds Piper's whole index, from the hub."""
    entries = catalog.everything() if everything else catalog.LISTED
    found = {entry.name: _described(entry) for entry in entries}
    for name, quantize in cache.entries():
        try:
            bundle = Bundle.open(cache.folder(name, quantize))
            about = bundle.manifest
            info, size = ModelInfo(name, about.engine, about.languages, about.license, {}), bundle.size
        except BundleError:
            info, size = ModelInfo(name, "unreadable", (), "", {}), 0
        if info.engine != "unreadable" and (entry := catalog.find(name)):
            info = _described(entry)
        found.setdefault(name, info).cached[quantize] = size
    return list(found.values())


def _described(entry: CatalogEntry) -> ModelInfo:
    size = entry.size
    return ModelInfo(
        entry.name,
        entry.engine,
        entry.languages,
        entry.license,
        cached={},
        download_size=size.download_mb * 10**6 if size else None,
        download_is_estimate=size.is_estimate if size else None,
        memory=size.memory_mb * 10**6 if size else None,
        clones=entry.clones,
    )


def remove_model(name: str, *, quantize: str | None = None) -> list[Path]:
    """Delete a model's cached bundles, at one precision or at all. Returns the folders that were deleted."""
    check_precision(quantize)
    cached = cache.entries()
    doomed = [entry for entry in cached if entry[0] == name and quantize in (None, entry[1])]
    if not doomed:
        held = ", ".join(f"{model} ({precision})" for model, precision in cached) or "nothing"
        raise InputError(f"{name!r:.100}{f' at {quantize}' if quantize else ''} is not cached; the cache holds {held}")
    for entry in doomed:
        cache.remove(*entry)
    compiled_models.remove_orphans()
    return [cache.folder(*entry) for entry in doomed]
