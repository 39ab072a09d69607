"""A checkpoint's tensors, read one at a time and accounted for."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from mlx_engines.errors import CheckpointError


@dataclass(frozen=True)
class LazyTensor:
    shape: tuple[int, ...]
    read: Callable[[], np.ndarray]  # in its stored dtype; reads the file only now


class Checkpoint:
    """Makes a recipe strict: each tensor is taken at the expected shape, or discarded by name."""

    def __init__(self, label: str, tensors: Mapping[str, LazyTensor]) -> None:
        self.label = label
        self.discarded: list[str] = []
        self._tensors = tensors
        self._unused = dict.fromkeys(tensors)

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def shape(self, name: str, *expected: int | None) -> tuple[int, ...]:
        """A tensor's shape, which must be `expected`; None there stands for any size."""
        if name not in self._tensors:
            raise self.error(f"the tensor {name} is missing")
        shape = self._tensors[name].shape
        if (
            len(shape) != len(expected)
            or 0 in shape
            or any(want not in (None, size) for want, size in zip(expected, shape, strict=True))
        ):
            wanted = ", ".join("any" if size is None else str(size) for size in expected)
            raise self.error(f"the tensor {name} has the shape {list(shape)} instead of [{wanted}]")
        return shape

    def take(self, name: str, *expected: int | None) -> np.ndarray:
        self.shape(name, *expected)
        self._unused.pop(name, None)
        with np.errstate(over="ignore"):
            array = np.asarray(self._tensors[name].read(), dtype=np.float32)
        if not np.isfinite(array).all():
            raise self.error(f"the tensor {name} holds NaN or infinity")
        return array

    def indices(self, prefix: str) -> list[int]:
        """The numbers that follow `prefix.` in tensor names: which layers a list has."""
        pattern = re.compile(rf"{re.escape(prefix)}\.(\d+)\.")
        return sorted({int(match[1]) for name in self._tensors if (match := pattern.match(name))})

    def layers(self, prefix: str) -> range:
        """The indices that a list of layers must have: at least one. A missing layer is reported when it is taken."""
        return range(max(1, len(self.indices(prefix))))

    def heads(self, count: object, width: int) -> int:
        """A config's number of attention heads, which must divide `width`."""
        if type(count) is not int or count < 1 or width % count:
            raise self.error(f"its config has {count!r:.20} attention heads for a width of {width}")
        return count

    def discard(self, pattern: str) -> None:
        for name in [name for name in self._unused if re.fullmatch(pattern, name)]:
            del self._unused[name]
            self.discarded.append(name)

    def check_all_used(self) -> None:
        if self._unused:
            names = list(self._unused)
            more = f" and {len(names) - 3} more" if len(names) > 3 else ""
            raise self.error(f"it has tensors that this engine does not know: {', '.join(names[:3])}{more}")

    def error(self, cause: str) -> CheckpointError:
        return CheckpointError(f"cannot convert {self.label}: {cause}")
