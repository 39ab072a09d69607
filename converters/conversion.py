"""What a recipe writes to: it picks each tensor's precision, and measures what that cost."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.bundles.bundle import describe_file
from mlx_engines.bundles.manifest import AFFINE_BITS, TensorEntry
from mlx_engines.bundles.sharing import cached_bundles
from mlx_engines.bundles.writer import BundleWriter
from mlx_engines.converters.quantize import encode, energy
from mlx_engines.errors import BundleError, CheckpointError

_SMALL = 4096  # below this many values, narrowing saves nothing worth its error
_REVISION = 1  # raise it when a shared component's recipe changes, so that older copies are not adopted
_FP16_MAX = float(np.finfo(np.float16).max)


class Tier(Enum):
    """A tensor's precision in an int4 bundle and in an int8 one."""

    BULK = ("int4", "int8")
    SENSITIVE = ("int8", "int8")
    WAVEFORM = ("int8", "fp16")
    WIDE = ("fp16", "fp16")


@dataclass(frozen=True)
class Description:
    """What a recipe learnt about its model, for the manifest."""

    variant: str
    sample_rate: int
    voices: tuple[str, ...]
    default_voice: str
    languages: tuple[str, ...]
    discarded: tuple[str, ...] = ()


@dataclass(frozen=True)
class ComponentReport:
    name: str
    parameters: int
    size: int  # bytes
    snr_db: float | None  # of the stored weights against upstream's; None when they are exact


@dataclass
class _Tally:
    parameters: int = 0
    size: int = 0
    signal: float = 0.0
    error: float = 0.0


class Conversion:
    def __init__(self, writer: BundleWriter, quantize: str) -> None:
        self.writer = writer
        self.quantizes = quantize in AFFINE_BITS
        self.warnings: list[str] = []  # for the user, once the bundle is written
        self._quantize = quantize
        self._tallies: defaultdict[str, _Tally] = defaultdict(_Tally)

    def add(self, name: str, array: np.ndarray, tier: Tier = Tier.BULK) -> None:
        entry = TensorEntry(array.shape, self._precision(array, tier))
        stored, error = encode(name, array, entry)
        self.writer.add_tensor(name, entry, stored)
        tally = self._tallies[name.partition(".")[0]]
        tally.parameters += array.size
        tally.size += sum(piece.nbytes for piece in stored.values())
        tally.signal += energy(array)
        tally.error += error

    def shared(self, component: str, sources: Sequence[Path], convert: Callable[[], Any]) -> Any:
        """Runs `convert`, unless a cached bundle has this component from the same files. The result is the same.

        `convert` writes that one component, and returns what JSON can hold.
        """
        origin = [_REVISION, self._quantize, *(describe_file(path).sha256 for path in sources)]
        name = f"{component}.origin.json"
        for bundle in cached_bundles():
            with suppress(BundleError):
                if (record := bundle.read_json(name))["origin"] == origin:
                    self.writer.adopt(bundle, component, [*record["files"], name])
                    self._tallies[component] = _Tally(*record["tally"])
                    return record["result"]
        before = self.writer.written()
        result = convert()
        files = [file for file in self.writer.written() if file not in before]
        tally = astuple(self._tallies[component])
        self.writer.add_json(name, {"origin": origin, "files": files, "tally": tally, "result": result})
        return result

    def drop(self, component: str) -> None:
        """Leaves no trace of a component, however much of it has been written."""
        self.writer.drop(component)
        self._tallies.pop(component, None)

    def report(self) -> tuple[ComponentReport, ...]:
        return tuple(
            ComponentReport(name, t.parameters, t.size, 10 * math.log10(t.signal / t.error) if t.error else None)
            for name, t in self._tallies.items()
        )

    def _precision(self, array: np.ndarray, tier: Tier) -> str:
        if array.ndim < 2 or array.size < _SMALL or max(array.max(), -array.min()) > _FP16_MAX / 2:
            return "fp32"
        return dict(zip(("int4", "int8"), tier.value, strict=True)).get(self._quantize, self._quantize)


@dataclass(frozen=True)
class Recipe:
    locate: Callable[[Path], dict[str, Path]]  # the files of a local checkpoint by role, the main one first
    convert: Callable[[Mapping[str, Path], Conversion], Description]
    companions: tuple[str, ...] = ()  # roles that the default model supplies when a local checkpoint lacks them


def only_file(source: Path, pattern: str) -> Path:
    """`source` itself, or the one file in that folder that matches."""
    found = sorted(source.glob(pattern)) if source.is_dir() else [source]
    if len(found) != 1:
        raise CheckpointError(f"{source} holds {len(found)} files named {pattern}; name the one to convert")
    return found[0]
