"""A run's stages in order: examples, the plan, the steps, and what is written at the end."""

import gc
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import mlx.core as mx

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.spec import EngineSpec
from mlx_engines.runtime import device, worker
from mlx_engines.tasks.finetuning import memory
from mlx_engines.tasks.finetuning.base import Base
from mlx_engines.tasks.finetuning.examples import Dataset, prepare
from mlx_engines.tasks.finetuning.files import RunFiles
from mlx_engines.tasks.finetuning.loop import History, Loop, continued, saved_history
from mlx_engines.tasks.finetuning.report import LeftOut, TrainingPlan, TrainingProgress, TrainingReport
from mlx_engines.tasks.finetuning.result import write_adapter, write_tuned
from mlx_engines.tasks.finetuning.sample import write_sample
from mlx_engines.tasks.finetuning.settings import Settings
from mlx_engines.tasks.finetuning.sources import Entry
from mlx_engines.tasks.finetuning.trainer import Schedule, Trainer

T = TypeVar("T")

_LORA_CHECKPOINTS, _FULL_CHECKPOINTS = 10, 100  # steps between them; a full one is three times the weights


class Session:
    def __init__(self, base: Base, settings: Settings, files: RunFiles, *, resume: bool) -> None:
        """It refuses at once a run whose weights alone would not fit."""
        self._base, self._settings, self._files = base, settings, files
        self._saved = saved_history(files.checkpoint, resume=resume)
        self._free, self._weights = worker.run(lambda: (device.free_memory(), memory.weights_bytes(base)))
        worker.run(lambda: memory.check_fits(self._weights, self._free, base))

    def run(
        self,
        entries: Sequence[Entry | LeftOut],
        voice_name: str,
        sample: bool | str,
        on_start: Callable[[TrainingPlan], None],
        progress: Callable[[TrainingProgress], None],
    ) -> TrainingReport:
        base, files = self._base, self._files
        data = prepare(entries, base, files.examples, self._settings.held_out, progress)
        schedule = self._schedule(data)
        history = continued(self._saved, base, data, schedule)
        _release_memory()
        trainer = self._on_device(partial(Trainer, base, data, schedule))
        plan = self._on_device(partial(self._start, trainer, data, schedule, history))
        on_start(plan)
        with worker.holding(memory.for_steps(base, spare=self._free - plan.memory)):
            every = self._settings.checkpoint_every or (_FULL_CHECKPOINTS if base.full else _LORA_CHECKPOINTS)
            Loop(trainer, data, schedule, history, files.checkpoint, every, self._on_device).run(progress)
            self._on_device(partial(self._write, trainer, voice_name))
        del trainer
        _release_memory()
        spoken = None
        if sample and isinstance(base.family, EngineSpec):
            text = sample if isinstance(sample, str) else None
            tuned = Bundle.open(files.bundle)
            spoken = write_sample(base.family, tuned, data, text, base.device, files.sample)
        adapter = None if base.full else files.adapter
        return TrainingReport(files.bundle, adapter, spoken, plan, tuple(history.losses), history.held_out_losses)

    def _schedule(self, data: Dataset) -> Schedule:
        settings, recipe, clips = self._settings, self._base.training, len(data.training)
        size = settings.batch_size or min(recipe.batch_size, clips)
        steps = settings.steps or (self._saved.steps if self._saved else math.ceil(recipe.epochs * clips / size))
        return Schedule(steps, size, settings.max_gradient_norm or recipe.max_gradient_norm, settings.seed)

    def _start(self, trainer: Trainer, data: Dataset, schedule: Schedule, history: History) -> TrainingPlan:
        needed = self._weights + memory.activations_bytes(trainer.student, *trainer.inputs(data.training[0]))
        memory.check_fits(needed, self._free, self._base)
        if taken := len(history.losses):
            trainer.restore(self._files.checkpoint, taken)
        else:
            self._files.checkpoint.unlink(missing_ok=True)  # a finished run's, which this one must not resume
        trained = sum(array.size for array in trainer.student.values.values())
        parts = self._base.part_names
        return TrainingPlan(data.report(), parts, trained, schedule.steps, schedule.batch_size, needed, taken)

    def _write(self, trainer: Trainer, voice_name: str) -> None:
        base, files, student = self._base, self._files, trainer.student
        changes = student.learner.changes(trainer.common, voice_name)
        write_tuned(base, student, changes, files.bundle)
        files.sample.unlink(missing_ok=True)
        if base.full:
            files.adapter.unlink(missing_ok=True)
        else:
            write_adapter(base, student, files.adapter)

    def _on_device(self, job: Callable[[], T]) -> T:
        def run() -> T:
            with device.running_on(device.choose(self._base.device)):
                return job()

        return worker.run(run)


def _release_memory() -> None:
    """Of the network that the last stage used, before the next builds its own."""
    gc.collect()
    worker.run(mx.clear_cache)
