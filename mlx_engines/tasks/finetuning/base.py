"""The model that a run starts from, and what of it is trained."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.spec import Family
from mlx_engines.contract.training import Part, Training


@dataclass(frozen=True)
class Base:
    family: Family
    bundle: Bundle
    training: Training
    parts: tuple[Part, ...]
    full: bool
    device: str | None = None

    @property
    def part_names(self) -> tuple[str, ...]:
        return tuple(part.name for part in self.parts)

    @property
    def digest(self) -> str:
        """Of its manifest, which has the hash of each file."""
        return hashlib.sha256(self.bundle.manifest.to_json()).hexdigest()

    def trained_whole(self, part: Part) -> list[str]:
        return matching(self.bundle, part.full if self.full else part.with_lora)

    def adapted(self, part: Part) -> list[str]:
        """Those among them that are the matrix of a `Linear` or an `Embedding` get an adapter."""
        whole, tensors = set(self.trained_whole(part)), self.bundle.manifest.tensors
        names = [] if self.full else matching(self.bundle, part.lora)
        return [name for name in names if name not in whole and len(tensors[name].shape) == 2]


def matching(bundle: Bundle, patterns: Sequence[str]) -> list[str]:
    return [name for name in bundle.manifest.tensors if any(fnmatchcase(name, pattern) for pattern in patterns)]
