"""Running an engine's recipe on a checkpoint, from the catalog or from disk."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mlx_engines.bundles import licenses
from mlx_engines.bundles.bundle import Bundle, describe_file
from mlx_engines.bundles.catalog.entry import CatalogEntry
from mlx_engines.contract.spec import Family
from mlx_engines.loading.resolve import default_entry
from mlx_engines.notices import warn

if TYPE_CHECKING:
    from mlx_engines.converters.conversion import ComponentReport


@dataclass(frozen=True)
class ConversionReport:
    path: Path
    quantize: str
    size: int  # bytes, of the whole bundle
    components: "tuple[ComponentReport, ...]"
    discarded: tuple[str, ...]  # upstream tensors that speech does not need


def accept_licenses(spec: Family, origin: CatalogEntry | Path) -> None:
    """Those of what a conversion downloads: a checkpoint on disk may take files from the default model."""
    if not isinstance(origin, Path):
        licenses.accept(origin)
        return
    recipe = spec.recipe.load()
    files = recipe.locate(origin)
    if not all(files.get(role) for role in recipe.companions):
        licenses.accept(default_entry(spec))


def write_bundle(
    spec: Family,
    origin: CatalogEntry | Path,
    output: Path,
    quantize: str,
    add_files: Callable[[Path], None] | None = None,
) -> ConversionReport:
    """`add_files` may write more into the bundle's folder, before the recipe runs."""
    from mlx_engines.bundles.writer import writing_bundle
    from mlx_engines.converters.conversion import Conversion

    if not isinstance(origin, Path):
        licenses.require(origin)
    recipe = spec.recipe.load()
    with writing_bundle(output) as writer:
        if add_files:
            add_files(writer.folder)
        if isinstance(origin, Path):
            files = recipe.locate(origin)
            for role in recipe.companions:
                if not files.get(role):
                    licenses.require(default_entry(spec))
                    files[role] = default_entry(spec).files[role].fetch()
            main = next(iter(files.values()))
            provenance = (main.name, f"sha256:{describe_file(main).sha256}", "as the checkpoint's")
        else:
            files = {role: file.fetch() for role, file in origin.files.items()}
            provenance = (origin.main_file.repo, origin.main_file.revision, origin.license)
        conversion = Conversion(writer, quantize)
        description = asdict(recipe.convert(files, conversion))
        discarded = description.pop("discarded")
        if spec.notice:
            writer.add_file("NOTICE", spec.notice.read_bytes())
        source, revision, terms = provenance
        writer.finish(
            engine=spec.bundles_of or spec.name,
            source=source,
            revision=revision,
            license=terms,
            quantize=quantize,
            **description,
        )
    for message in conversion.warnings:
        warn(message)
    return ConversionReport(output, quantize, Bundle.open(output).size, conversion.report(), discarded)
