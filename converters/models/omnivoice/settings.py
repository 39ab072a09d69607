"""Reading a transformers config, whose values are checked as they are taken."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mlx_engines.converters.tensors import Checkpoint


@dataclass(frozen=True)
class Settings:
    values: Mapping[str, Any]
    source: Checkpoint  # which errors are about

    def section(self, name: str) -> "Settings":
        if not isinstance(self.values.get(name), dict):
            raise self._wrong(name)
        return Settings(self.values[name], self.source)

    def whole(self, name: str, default: int | None = None) -> int:
        value = self.values.get(name, default)
        if type(value) is not int or value < 1:
            raise self._wrong(name)
        return value

    def wholes(self, name: str, default: list[int] | None = None) -> list[int]:
        values = self.values.get(name, default)
        if not isinstance(values, list) or not values or any(type(n) is not int or n < 1 for n in values):
            raise self._wrong(name)
        return values

    def positive(self, name: str) -> float:
        value = self.values.get(name)
        if not isinstance(value, int | float) or not 0 < value < math.inf:
            raise self._wrong(name)
        return float(value)

    def expect(self, name: str, *known: object) -> None:
        """A setting that the engine has only one form of. It may be left out."""
        if self.values.get(name, known[0]) not in known:
            raise self.source.error(f"its config has {self.values[name]!r:.40} for {name}; only {known[0]!r} is known")

    def _wrong(self, name: str) -> Exception:
        return self.source.error(f"its config has {self.values.get(name)!r:.40} for {name}")
