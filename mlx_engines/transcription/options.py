"""How to transcribe: what callers give, checked before any model is fetched."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypedDict

from mlx_engines.errors import InputError
from mlx_engines.models.whisper.tokens import TEMPERATURES

TASKS = ("transcribe", "translate")


class DecodingOptions(TypedDict, total=False):
    task: str  # "translate" writes English
    prompt: str | None  # taken for what was said just before: names, spellings, a style of punctuation
    carry_prompt: bool  # give it to every window, and not only the first with speech
    temperature: float | Sequence[float] | None  # several are tried in turn, until a reading does not fail
    word_timestamps: bool


@dataclass(frozen=True)
class Decoding:
    translates: bool
    prompt: str
    carries_prompt: bool
    temperatures: tuple[float, ...]
    is_timed: bool


def checked(options: DecodingOptions) -> Decoding:
    if unknown := sorted(options.keys() - DecodingOptions.__optional_keys__):
        raise InputError(f"unknown option {unknown[0]!r:.40}; choose from {', '.join(DecodingOptions.__annotations__)}")
    task, prompt = options.get("task", "transcribe"), options.get("prompt")
    if task not in TASKS:
        raise InputError(f"unknown task {task!r:.40}; choose from {', '.join(TASKS)}")
    if not isinstance(prompt, str | None):
        raise InputError(f"prompt must be text, not {type(prompt).__name__}")
    return Decoding(
        translates=task == "translate",
        prompt=(prompt or "").strip(),
        carries_prompt=bool(options.get("carry_prompt")),
        temperatures=_temperatures(options.get("temperature")),
        is_timed=bool(options.get("word_timestamps")),
    )


def _temperatures(given: object) -> tuple[float, ...]:
    if given is None:
        return TEMPERATURES
    values: Sequence[Any] = given if isinstance(given, Sequence) and not isinstance(given, str | bytes) else [given]
    if not values or not all(isinstance(value, Real) and 0 <= float(value) < math.inf for value in values):
        raise InputError(f"temperature must be a number from 0, or a list of them, not {given!r:.40}")
    return tuple(map(float, values))
