"""One model of the catalog."""

from collections.abc import Mapping
from dataclasses import dataclass

from mlx_engines.bundles.download import HubFile
from mlx_engines.bundles.wheel_file import WheelFile


@dataclass(frozen=True)
class Size:
    download_mb: int
    parameters_m: int  # in millions, roughly
    is_estimate: bool = False  # the download was worked out from the model, not from a listing of its files
    cache_mb: int = 0  # for a model whose caches rival its weights

    @property
    def memory_mb(self) -> int:
        """An estimate for int8, packed. Magpie's weights take about 1.5 bytes each, and all of Piper takes 400 MB."""
        return round(1.5 * self.parameters_m) + 400 + self.cache_mb


@dataclass(frozen=True)
class CatalogEntry:
    name: str
    engine: str
    languages: tuple[str, ...]
    license: str
    files: Mapping[str, HubFile | WheelFile]  # by the role that the recipe gives them; the main file comes first
    restricted: bool = False  # the licence, given as "name: link", must be accepted before a download
    size: Size | None = None
    clones: bool = False

    @property
    def main_file(self) -> HubFile:
        return next(file for file in self.files.values() if isinstance(file, HubFile))
