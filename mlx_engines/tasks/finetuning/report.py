"""What a run tells its caller: before it starts, as it goes, and at its end."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class LeftOut:
    clip: str
    reason: str


@dataclass(frozen=True)
class DataReport:
    clips: int  # that are trained on
    seconds: float
    held_out_clips: int
    held_out_seconds: float
    left_out: tuple[LeftOut, ...]


@dataclass(frozen=True)
class TrainingPlan:
    data: DataReport
    parts: tuple[str, ...]
    trained_values: int
    steps: int
    batch_size: int
    memory: int  # an estimate of the peak, in bytes
    resumed_from: int  # steps that an earlier run took


@dataclass(frozen=True)
class TrainingProgress:
    stage: Literal["transcribing", "preparing", "training"]
    done: int  # seconds, clips or steps
    total: int
    seconds_left: float | None = None
    loss: float | None = None
    held_out_loss: float | None = None  # the latest


@dataclass(frozen=True)
class TrainingReport:
    path: Path
    adapter: Path | None
    sample: Path | None
    plan: TrainingPlan
    losses: tuple[float, ...]  # one for each step
    held_out_losses: dict[int, float]  # by the steps taken before it
