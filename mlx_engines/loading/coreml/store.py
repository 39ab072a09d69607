"""Where a CoreML back end finds a bundle's packages: in the bundle, or else in the cache."""

import hashlib
from dataclasses import asdict
from pathlib import Path

from mlx_engines.bundles import cache
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.writer import writing_bundle
from mlx_engines.errors import BundleError
from mlx_engines.loading.coreml.description import FORMAT_VERSION
from mlx_engines.loading.coreml.write import IN_BUNDLE, write_packages
from mlx_engines.runtime.coreml import DESCRIPTION_NAME


def packages_folder(bundle: Bundle) -> Path:
    """Exports once, if the bundle has no packages."""
    holder = bundle if f"{IN_BUNDLE}/{DESCRIPTION_NAME}" in bundle.manifest.files else _cached(bundle)
    if holder.read_json(f"{IN_BUNDLE}/{DESCRIPTION_NAME}").get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise BundleError(
            f"another version of mlx-engines wrote the packages in {holder.path}; convert the model again"
        )
    for name in holder.manifest.files:
        # coremltools writes a package's own manifest again whenever it opens the package.
        if name.startswith(f"{IN_BUNDLE}/") and not name.endswith(".mlpackage/Manifest.json"):
            holder.file(name, hash_once=True)
    return holder.path / IN_BUNDLE


def _cached(bundle: Bundle) -> Bundle:
    """A bundle of packages alone, so that `speech models` lists and removes it like any other."""
    manifest = bundle.manifest

    def build(path: Path) -> None:
        with writing_bundle(path) as writer:
            (writer.folder / IN_BUNDLE).mkdir()
            write_packages(bundle, writer.folder / IN_BUNDLE, manifest.quantize)
            writer.finish(**{key: value for key, value in asdict(manifest).items() if key not in ("tensors", "files")})

    digest = hashlib.sha256(b"%d %b" % (FORMAT_VERSION, manifest.to_json())).hexdigest()[:12]
    return cache.get(f"{manifest.engine}-coreml-{digest}", manifest.quantize, build)
