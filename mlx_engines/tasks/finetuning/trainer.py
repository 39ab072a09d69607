"""Steps of the optimiser, and their checkpoints. For the worker thread.

A step's clips and random keys follow from the seed and its number, so a resumed run is the same run.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlx.core as mx
import numpy as np
import safetensors
from mlx import optimizers
from mlx.utils import tree_map

from mlx_engines.contract.training import Arrays, Training
from mlx_engines.tasks.finetuning.base import Base
from mlx_engines.tasks.finetuning.examples import Dataset, Example
from mlx_engines.tasks.finetuning.files import save_arrays
from mlx_engines.tasks.finetuning.student import Student

_ADAPTERS, _ORDER, _DRAWS, _HELD_OUT = range(4)  # streams of the seed
_MOMENTS = ("m", "v")


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    max_gradient_norm: float
    seed: int


class Trainer:
    def __init__(self, base: Base, data: Dataset, schedule: Schedule) -> None:
        self._base, self._data, self._schedule = base, data, schedule
        self.student = Student(base, self._key(_ADAPTERS))
        self.common = dict(self.student.learner.common(example.load() for example in data.training))
        mx.eval(self.common)
        recipe = base.training
        self._share_of_rate = _rate_schedule(recipe, schedule.steps)
        self._optimizers = {
            part.name: optimizers.AdamW(0, list(recipe.betas), weight_decay=recipe.weight_decay, bias_correction=True)
            for part in base.parts
        }
        for part, optimizer in self._optimizers.items():
            optimizer.init(self._of_part(part, self.student.values))
        self._sum: dict[str, mx.array] = {}

    def inputs(self, example: Example, *stream: int) -> tuple[Arrays, Arrays]:
        arrays = {**example.load(), **self.common}
        return arrays, self.student.learner.draw(arrays, self._key(*stream))

    def accumulate(self, place: int) -> float:
        """Adds the gradients of the run's clip with this number, and returns its loss."""
        epoch, within = divmod(place, len(self._data.training))
        order = np.random.default_rng([_ORDER, epoch, self._schedule.seed]).permutation(len(self._data.training))
        loss, gradients = self.student.loss_and_gradients(
            *self.inputs(self._data.training[order[within]], _DRAWS, place)
        )
        self._sum = tree_map(mx.add, self._sum, gradients) if self._sum else gradients
        del gradients
        mx.eval(loss, self._sum)
        return float(loss)

    def clip(self) -> float:
        """Turns the sum into the step's gradient, and returns the norm that it had."""
        mean = {name: total / self._schedule.batch_size for name, total in self._sum.items()}
        self._sum, norm = optimizers.clip_grad_norm(mean, self._schedule.max_gradient_norm)
        return float(norm)

    def update(self, step: int) -> None:
        gradients, self._sum = self._sum, {}
        values = self.student.values
        for part in self._base.parts:
            optimizer = self._optimizers[part.name]
            optimizer.learning_rate = part.learning_rate * self._share_of_rate(step)
            values |= optimizer.apply_gradients(self._of_part(part.name, gradients), values)
        self.student.assign(values)
        del gradients
        mx.eval(values, [optimizer.state for optimizer in self._optimizers.values()])

    def loss_of(self, example: Example, number: int) -> float:
        """With the same draws each time, so that losses can be compared."""
        return float(self.student.learner.loss(*self.inputs(example, _HELD_OUT, number)))

    def save(self, path: Path, record: dict[str, Any]) -> None:
        arrays = self.student.values
        for part, optimizer in self._optimizers.items():
            arrays |= {f"{name}:{m}": optimizer.state[name][m] for name in self.student.names[part] for m in _MOMENTS}
        save_arrays(path, arrays, record)

    def restore(self, path: Path, step: int) -> None:
        with safetensors.safe_open(path, "numpy") as file:
            self.student.assign({name: mx.array(file.get_tensor(name)) for name in self.student.values})
            for part, optimizer in self._optimizers.items():
                optimizer.state["step"] = mx.array(step, mx.uint64)
                for name in self.student.names[part]:
                    optimizer.state[name] = {m: mx.array(file.get_tensor(f"{name}:{m}")) for m in _MOMENTS}

    def _of_part(self, part: str, arrays: Arrays) -> dict[str, mx.array]:
        return {name: arrays[name] for name in self.student.names[part]}

    def _key(self, *stream: int) -> mx.array:
        return mx.array(np.random.SeedSequence([*stream, self._schedule.seed]).generate_state(2))


def _rate_schedule(recipe: Training, steps: int) -> Callable[[int], mx.array]:
    """The share of the full rate at each step. It is never zero, which would waste a step."""
    rising = int(recipe.warmup * steps)
    after: Callable[..., Any] = {
        "none": optimizers.linear_schedule(1, 1, steps - rising),
        "linear": optimizers.linear_schedule(1, 0, steps - rising),
        "cosine": optimizers.cosine_decay(1, steps - rising),
    }[recipe.decay]
    share = optimizers.join_schedules([lambda step: (step + 1) / (rising + 1), after], [rising])
    return lambda step: share(mx.array(step))
