"""A run's course: its steps, held-out losses and checkpoints."""

import hashlib
import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from mlx_engines.errors import InputError, SpeechError
from mlx_engines.tasks.finetuning.base import Base
from mlx_engines.tasks.finetuning.examples import Dataset, Example
from mlx_engines.tasks.finetuning.files import read_record
from mlx_engines.tasks.finetuning.report import TrainingProgress
from mlx_engines.tasks.finetuning.trainer import Schedule, Trainer

_EVALUATIONS = 10  # of the held-out clips in a run, after the one before it
_FEWEST_BETWEEN = 10  # steps


@dataclass
class History:
    """What a checkpoint records."""

    run: dict[str, str]  # all that must be the same in a run that resumes it
    steps: int  # that were planned
    losses: list[float] = field(default_factory=list)
    held_out_losses: dict[int, float] = field(default_factory=dict)


def saved_history(checkpoint: Path, *, resume: bool) -> History | None:
    """The one to go on from. A new run may replace a finished one's, but not one that was cut short."""
    if not checkpoint.exists():
        return None
    try:
        history = msgspec.convert(read_record(checkpoint), History, str_keys=True)
    except msgspec.ValidationError as error:
        raise InputError(f"{checkpoint} is damaged; delete it to start again") from error
    if not resume and len(history.losses) < history.steps:
        raise InputError(
            f"an earlier run stopped after step {len(history.losses)} of {history.steps}; "
            f"resume it, or delete {checkpoint} to start again"
        )
    return history if resume else None


def continued(saved: History | None, base: Base, data: Dataset, schedule: Schedule) -> History:
    """The number of steps, the learning rate and the clipping may change from one run to the next."""
    examples = ascii([[example.path.name for example in group] for group in (data.training, data.held_out)])
    run = {
        "base model": base.digest,
        "choice of parts, rank or full training": ascii([base.full, *((part.name, part.rank) for part in base.parts)]),
        "data, language or held-out clips": hashlib.sha256(examples.encode()).hexdigest(),
        "batch size": str(schedule.batch_size),
        "seed": str(schedule.seed),
    }
    if saved is None:
        return History(run, schedule.steps)
    if other := next((name for name in run if saved.run.get(name) != run[name]), None):
        raise InputError(f"the run to resume had a different {other}; give the same, or choose another output")
    if len(saved.losses) > schedule.steps:
        raise InputError(f"the run to resume has taken {len(saved.losses)} steps; ask for at least as many")
    return History(run, schedule.steps, saved.losses, saved.held_out_losses)


@dataclass
class Loop:
    """The worker thread does a clip at a time, so that a run can be interrupted, and others can speak meanwhile."""

    trainer: Trainer
    data: Dataset
    schedule: Schedule
    history: History
    checkpoint: Path
    checkpoint_every: int
    on_device: Callable[[Callable[[], Any]], Any]

    def run(self, progress: Callable[[TrainingProgress], None]) -> None:
        """Weights are saved only once they have given a finite loss."""
        losses, held_out = self.history.losses, self.history.held_out_losses
        steps, size, started = self.schedule.steps, self.schedule.batch_size, time.monotonic()
        self._saved = first = len(losses)
        for step in range(first, steps):
            if self.data.held_out and step % max(_FEWEST_BETWEEN, steps // _EVALUATIONS) == 0:
                held_out[step] = self._evaluate(self.data.held_out)
            places = range(step * size, (step + 1) * size)
            loss = statistics.fmean(self._finite(partial(self.trainer.accumulate, place)) for place in places)
            self._finite(self.trainer.clip, "gradient")
            if step > first and step % self.checkpoint_every == 0:
                self._save()
            self.on_device(partial(self.trainer.update, step))
            losses.append(loss)
            left = (time.monotonic() - started) / (step + 1 - first) * (steps - step - 1)
            latest = held_out[max(held_out)] if held_out else None
            progress(TrainingProgress("training", step + 1, steps, left, loss, latest))
        last = self._evaluate(self.data.held_out or self.data.training[-1:])
        if self.data.held_out:
            held_out[steps] = last
        self._save()

    def _evaluate(self, examples: Sequence[Example]) -> float:
        jobs = (partial(self.trainer.loss_of, example, number) for number, example in enumerate(examples))
        return statistics.fmean(map(self._finite, jobs))

    def _finite(self, job: Callable[[], float], what: str = "loss") -> float:
        value: float = self.on_device(job)
        if not math.isfinite(value):
            kept = f"the state after step {self._saved} is kept in {self.checkpoint}; resume" if self._saved else "try"
            raise SpeechError(
                f"the {what} is not finite after {len(self.history.losses)} steps, so no bundle was written; "
                f"{kept} with a lower learning rate"
            )
        return value

    def _save(self) -> None:
        self.on_device(partial(self.trainer.save, self.checkpoint, vars(self.history)))
        self._saved = len(self.history.losses)
