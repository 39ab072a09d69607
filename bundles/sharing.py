"""Storing once what cached bundles have in common. Hard links keep each bundle whole when another is removed."""

import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mlx_engines.bundles import cache
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.errors import BundleError

_WORTH_SHARING = 2**20  # bytes


def cached_bundles() -> Iterator[Bundle]:
    for entry in cache.entries():
        try:
            yield Bundle.open(cache.folder(*entry))
        except BundleError:
            continue


def link_duplicates(path: Path) -> None:
    """Replaces each large file of a new bundle with a link to an intact copy in another, where the disk allows."""
    bundle = Bundle.open(path)
    wanted = {entry: name for name, entry in bundle.manifest.files.items() if entry.size >= _WORTH_SHARING}
    for other in cached_bundles() if wanted else ():
        for name, entry in other.manifest.files.items():
            if entry in wanted and other.path != bundle.path:
                link = cache.root() / f".link-{secrets.token_hex(8)}"
                with suppress(OSError, BundleError):
                    os.link(other.file(name), link)
                    link.replace(path / wanted.pop(entry))
                link.unlink(missing_ok=True)
