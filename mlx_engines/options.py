"""Typed options, checked before any work is done."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from mlx_engines.errors import InputError

_SHORT_DTYPES = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Option:
    name: str
    kind: type  # bool, int, float, str, or `Audio` for a clip
    help: str
    low: float = 0
    high: float = 1  # for text, the most characters; for a clip, seconds
    choices: tuple[str, ...] = ()
    # For text that has a structure, which a caller may give as such. It raises `InputError`, or returns JSON's types.
    read: Callable[[Any], Any] | None = None

    @property
    def is_clip(self) -> bool:
        """The request reads it, and gives the engine an `Audio`."""
        return self.kind not in (bool, int, float, str)

    @property
    def accepts(self) -> str:
        if self.is_clip:
            return f"a recording of {self.low:g} to {self.high:g} s"
        if self.kind is bool:
            return "true or false"
        if self.kind is str:
            return f"one of {', '.join(self.choices)}" if self.choices else f"text of at most {self.high} characters"
        return f"{'a whole number' if self.kind is int else 'a number'} from {self.low} to {self.high}"

    def parse(self, value: Any) -> Any:
        """A value of the right type and range, from such a value or from its text."""
        if self.read:
            return self.read(value)
        parsed = value
        if isinstance(value, str):
            try:
                parsed = _TRUTH[value.lower()] if self.kind is bool else self.kind(value)
            except (KeyError, ValueError):
                parsed = None
        if self.kind is bool:
            valid = isinstance(parsed, bool)
        elif self.kind is str:
            valid = isinstance(parsed, str) and (parsed in self.choices if self.choices else len(parsed) <= self.high)
        else:
            number = numbers.Integral if self.kind is int else numbers.Real
            valid = isinstance(parsed, number) and not isinstance(parsed, bool)
            valid = valid and self.low <= parsed <= self.high
        if not valid:
            raise InputError(f"{self.name} must be {self.accepts}, not {value!r:.60}")
        return self.kind(parsed)


@dataclass(frozen=True)
class Speed(Option):
    """Every engine's. What the model cannot do itself is done by stretching time."""

    name: str = "speed"
    kind: type = float
    help: str = "how much faster than the voice's own pace, by stretching time (default: 1)"
    low: float = 0.25
    high: float = 4
    own: tuple[float, float] = (1, 1)  # the range of the model's own control
    own_in: tuple[str, ...] = ()  # the variants that have it, if not all do

    def nearest_own(self, speed: float, variant: str) -> float:
        low, high = self.own if not self.own_in or variant in self.own_in else (1, 1)
        return min(max(speed, low), high)


def dtype_name(dtype: object) -> str | None:
    """The usual name of an activations' dtype, which may be given by a short one or as MLX's own object."""
    name = str(dtype).strip().lower().removeprefix("mlx.core.")
    name = _SHORT_DTYPES.get(name, name)
    if dtype is not None and name not in _SHORT_DTYPES.values():
        raise InputError(f"dtype must be float32, float16 or bfloat16, not {dtype!r:.40}")
    return None if dtype is None else name


def check_device_name(device: str | None) -> None:
    if device not in (None, "cpu", "gpu"):
        raise InputError(f"unknown device {device!r:.40}; choose from cpu, gpu")


def suggest(wrong: str, known: Sequence[str]) -> str:
    """The end of an error message: all the choices when they are few, else the nearest."""
    if len(known) <= 16:
        return f"choose from {', '.join(known)}"
    nearest = get_close_matches(wrong[:100], known, cutoff=0.4) or known[:3]
    return f"there are {len(known)}, such as {', '.join(nearest)}"


def some_languages(offered: Sequence[str]) -> str:
    """For an error message: all of them, unless there are hundreds."""
    if len(offered) <= 200:
        return ", ".join(offered)
    return f"{offered[0]} and {len(offered) - 1} others, by their ISO 639 codes"


def match_language(wanted: str, offered: Sequence[str]) -> str | None:
    """The same tag, or else the first of the same language."""
    wanted = wanted.lower().replace("_", "-")
    related = [tag for tag in offered if tag.lower().partition("-")[0] == wanted.partition("-")[0]]
    return next((tag for tag in related if tag.lower() == wanted), related[0] if related else None)
