"""A run's settings: the user's, checked before any work, over the recipe's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.training import Part, Training
from mlx_engines.errors import InputError
from mlx_engines.options import Option, suggest


class TrainingOptions(TypedDict, total=False):
    steps: int | None
    batch_size: int | None  # clips whose gradients are accumulated for a step
    learning_rate: float | None
    max_gradient_norm: float | None
    rank: int | None
    full: bool | None  # train the weights themselves, and not LoRA adapters
    held_out: int | None  # clips
    checkpoint_every: int | None  # steps
    seed: int | None


_OPTIONS = {
    option.name: option
    for option in (
        Option("steps", int, "", 1, 10**7),
        Option("batch_size", int, "", 1, 4096),
        Option("learning_rate", float, "", 1e-12, 1e38),
        Option("max_gradient_norm", float, "", 1e-12, 1e38),
        Option("rank", int, "", 1, 1024),
        Option("full", bool, ""),
        Option("held_out", int, "", 0, 10**6),
        Option("checkpoint_every", int, "", 1, 10**7),
        Option("seed", int, "", 0, 2**64 - 1),
    )
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None stands for what follows from the recipe and the data."""

    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    max_gradient_norm: float | None = None
    rank: int | None = None
    full: bool = False
    held_out: int | None = None
    checkpoint_every: int | None = None
    seed: int = 0


def checked(options: Mapping[str, Any]) -> Settings:
    if unknown := sorted(options.keys() - _OPTIONS.keys()):
        raise InputError(f"unknown option {unknown[0]!r:.40}; {suggest(unknown[0], list(_OPTIONS))}")
    settings = Settings(**{name: _OPTIONS[name].parse(value) for name, value in options.items() if value is not None})
    if settings.full and settings.rank:
        raise InputError("rank is that of LoRA's adapters, and full training has none; leave one of them out")
    return settings


def part_names(given: str | Sequence[str] | None, training: Training) -> list[str]:
    """Those that the user asks for. One that the recipe refuses is refused before its model is fetched."""
    names = [name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given or ())]
    for name in names:
        if name in training.refused_parts:
            raise InputError(f"the part {name} cannot be fine-tuned: {training.refused_parts[name]}")
    return [name for name in names if name]


def choose_parts(names: Sequence[str], training: Training, bundle: Bundle, settings: Settings) -> tuple[Part, ...]:
    """With the user's rank and rate. Another rank keeps the adapters' scale."""
    offered, model = {part.name: part for part in training.parts(bundle)}, bundle.manifest.variant
    if unknown := [name for name in names if name not in offered]:
        raise InputError(f"{model} has no part {unknown[0]!r:.40} to train; {suggest(unknown[0], list(offered))}")
    parts = []
    for part in offered.values():
        if part.name in names or (part.by_default and not names):
            if settings.full and not part.full:
                raise InputError(f"{model}'s {part.name} has no recipe for full training; use LoRA, the default")
            rank = settings.rank or part.rank
            rate = settings.learning_rate or (part.full_learning_rate if settings.full else part.learning_rate)
            parts.append(replace(part, rank=rank, alpha=part.alpha * rank / part.rank, learning_rate=rate))
    return tuple(parts)
