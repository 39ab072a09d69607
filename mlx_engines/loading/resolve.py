"""What a user means by a model: a catalog name, a bundle, or an upstream checkpoint."""

import os
from pathlib import Path

from mlx_engines.bundles import catalog
from mlx_engines.bundles.bundle import Bundle, is_bundle
from mlx_engines.bundles.catalog.entry import CatalogEntry
from mlx_engines.bundles.manifest import PRECISIONS
from mlx_engines.contract.spec import Family
from mlx_engines.errors import BundleError, InputError
from mlx_engines.loading import registry
from mlx_engines.options import match_language, some_languages, suggest

PathLike = str | os.PathLike[str]
DEFAULT_PRECISION = "int8"


def check_precision(quantize: str | None) -> None:
    if quantize is not None and quantize not in PRECISIONS:
        raise InputError(f"unknown precision {quantize!r:.40}; {suggest('', PRECISIONS)}")


def find_source(
    spec: Family | None, model: PathLike | None, language: str | None = None
) -> tuple[Family, CatalogEntry | Path]:
    """Touches neither the network nor the cache. Without a model, `language` picks among the engine's own."""
    if model is None:
        spec = spec or registry.DEFAULT
        return spec, default_entry(spec, language)
    name = os.fspath(model)
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises on an unknown user)
    entry = catalog.find(name)
    origin: CatalogEntry | Path = path
    if is_bundle(path):
        engine = Bundle.open(path).manifest.engine
        if engine not in registry.FAMILIES:
            raise BundleError(f"the bundle {path} is for the engine {engine!r}, which this mlx-engines lacks; upgrade")
    elif entry is not None and not _checkpoint_engine(path):
        engine, origin = entry.engine, entry
    elif not name or not (os.path.exists(path) or _checkpoint_engine(path)):  # noqa: PTH110 (Path.exists may raise)
        names = [*registry.FAMILIES, *(listed.name for listed in catalog.LISTED)]
        raise InputError(f"{name!r:.200} is no engine, model, file or folder; {suggest(name, names)}")
    elif found := _checkpoint_engine(path) or (spec and spec.name):
        engine = found
    else:
        marks = ", ".join(dict.fromkeys(known.checkpoint for known in registry.FAMILIES.values()))
        raise InputError(f"{path} is neither a bundle (it has no manifest.json) nor a checkpoint ({marks})")
    if spec is not None and engine not in (spec.name, spec.bundles_of):
        raise InputError(f"{name} is a model for {engine}, not for {spec.name}; leave the engine out")
    return spec or registry.FAMILIES[engine], origin


def _checkpoint_engine(path: Path) -> str | None:
    if not os.path.exists(path):  # noqa: PTH110
        return next((name for name, spec in registry.FAMILIES.items() if spec.claims(path)), None)
    for name, spec in registry.FAMILIES.items():
        marked = any(path.glob(spec.checkpoint)) if path.is_dir() else path.match(spec.checkpoint)
        if (marked and not spec.bundles_of and spec.recognizes(path)) or spec.claims(path):
            return name
    return None


def default_entry(spec: Family, language: str | None = None) -> CatalogEntry:
    entries = [entry for entry in catalog.LISTED if entry.engine == (spec.bundles_of or spec.name)]
    if language is None:
        return entries[0]
    offered = list(dict.fromkeys(tag for entry in entries for tag in entry.languages))
    tag = match_language(language, offered)
    if tag is None:
        raise InputError(
            f"{spec.name} has no default model for {language!r:.40}, only for {some_languages(offered)}; "
            "name one from `speech models list --all`"
        )
    return next(entry for entry in entries if tag in entry.languages)
