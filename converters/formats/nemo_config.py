"""Reading a NeMo config, so that a value which cannot be honoured is refused by name."""

from collections.abc import Collection, Mapping
from typing import Any

from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.errors import CheckpointError

_LARGEST = 1 << 20


class Section:
    """One mapping of the config. Each getter's `default` is NeMo's own, and None where NeMo has none."""

    def __init__(self, source: Checkpoint, values: Mapping[str, Any], prefix: str = "") -> None:
        self._source, self._values, self._prefix = source, values, prefix

    def __contains__(self, key: str) -> bool:
        return self._values.get(key) is not None

    def get(self, key: str, default: Any = None) -> Any:
        return self._values[key] if key in self else default

    def section(self, key: str, default: Mapping[str, Any] | None = None) -> "Section":
        if not isinstance(values := self.get(key, default), Mapping):
            raise self.refuse(key, "a mapping")
        return Section(self._source, values, f"{self._prefix}{key}.")

    def whole(self, key: str, default: int | None = None, low: int = 1, high: int = _LARGEST) -> int:
        if type(value := self.get(key, default)) is not int or not low <= value <= high:
            raise self.refuse(key, f"a whole number from {low} to {high}")
        return value

    def wholes(self, key: str, default: list[int] | None = None, low: int = 1, high: int = _LARGEST) -> list[int]:
        values = self.get(key, default)
        if (
            not isinstance(values, list)
            or not values
            or any(type(v) is not int or not low <= v <= high for v in values)
        ):
            raise self.refuse(key, f"a list of whole numbers from {low} to {high}")
        return values

    def number(self, key: str, default: float, high: float) -> float:
        if type(value := self.get(key, default)) not in (int, float) or not 0 <= value <= high:
            raise self.refuse(key, f"a number from 0 to {high}")
        return float(value)

    def choice(self, key: str, default: Any, *allowed: Any) -> Any:
        value = self.get(key, default)
        if (value := value.lower() if isinstance(value, str) else value) not in allowed:
            raise self.refuse(key, " or ".join("none" if one is None else repr(one) for one in allowed))
        return value

    def flag(self, key: str, default: bool) -> bool:
        return bool(self.choice(key, default, True, False))

    def check_class(self, name: str) -> None:
        if str(self.get("_target_")).rpartition(".")[2] != name:
            raise self.refuse("_target_", name)

    def check_keys(self, known: Collection[str]) -> None:
        for key in self._values:
            if key not in known:
                raise self.refuse(key, "no such key")

    def refuse(self, key: str, wanted: str) -> CheckpointError:
        found = f"{self._prefix}{key} = {self._values[key]!r:.100}" if key in self else f"no {self._prefix}{key}"
        return self._source.error(f"its config has {found}, where this engine needs {wanted}")
