"""Our side of a training test: gradients against a reference's, learning one clip, and a step's time."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import mlx.core as mx
import numpy as np

import mlx_engines
from mlx_engines.converters import conversion
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.loading.cache import open_bundle
from mlx_engines.runtime import device, worker
from mlx_engines.tasks.finetuning import memory
from mlx_engines.tasks.finetuning.base import Base
from mlx_engines.tasks.finetuning.clips import ClipReader
from mlx_engines.tasks.finetuning.examples import Dataset
from mlx_engines.tasks.finetuning.run import finetune
from mlx_engines.tasks.finetuning.settings import Settings, choose_parts
from mlx_engines.tasks.finetuning.sources import Entry
from mlx_engines.tasks.finetuning.student import Student
from mlx_engines.tasks.finetuning.trainer import Schedule, Trainer
from tests.support.training_reference import seconds_of

BOUND = 1e-4
_FIRST_LABEL = 2  # a value that no label reaches has the ratio 1


def base_of(model, parts=(), quantize="fp32", **settings):
    """`model` is a checkpoint, a catalog name or a bundle. `settings` are `finetune`'s, such as `full` and `rank`."""
    family, bundle = open_bundle(model, None, None if Path(model, "manifest.json").exists() else quantize)
    training, chosen = family.training.load(), Settings(**settings)
    return Base(family, bundle, training, choose_parts(parts, training, bundle, chosen), chosen.full)


def student_of(base):
    return worker.run(lambda: Student(base, mx.random.key(0)))


def learner_of(model, parts=(), quantize="fp32"):
    """On the plain network that training runs. Call it inside `worker.run`."""
    return student_of(base_of(model, parts, quantize)).learner


def clip_of(model, audio, text, language=None):
    """A clip as `Learner.example` takes it. The audio, a path or an `Audio`, loses the silence at its ends."""
    base = base_of(model)
    return ClipReader(base.family, base.bundle, base.training).read(Entry("the clip", audio, text, language))


def check_against_reference(model, example, draws, expected, parts=(), bound=BOUND):
    """The loss, and the gradient of each upstream tensor in `expected`, a `sketch`. Returns the largest errors.

    A gradient is held to `bound` times its largest entry, or a hundredth of the largest of all if that is more, since
    one that is zero in theory is only rounding. The reference must give every tensor that the recipe can change.
    """
    base = base_of(model, parts)
    adapted = student_of(base).adapters
    changed = (*adapted, *(pattern for part in base.parts for pattern in (*part.with_lora, *part.full)))
    student = student_of(replace(base, parts=tuple(replace(part, full=changed) for part in base.parts), full=True))

    def differentiate():
        arrays = [{name: mx.array(value) for name, value in given.items()} for given in (example, draws)]
        loss, gradients = student.loss_and_gradients(*arrays)
        return float(loss), {name: np.array(gradient).reshape(-1) for name, gradient in gradients.items()}

    loss, gradients = worker.run(differentiate)
    theirs, ours = expected["gradient.values"], np.zeros(len(expected["gradient.values"]))
    is_found = np.zeros(len(theirs), bool)
    traced = _trace_converter(base.family, model, expected, gradients.keys())
    for name, gradient in gradients.items():
        places, entries, scales = traced[name]
        assert len(places), f"the reference has no gradient that reaches {name}"
        np.add.at(ours, entries, gradient[places] * scales)
        is_found[entries] = True
    errors, floor = {}, np.abs(theirs).max() / 100
    for name, own in _entries_by_name(expected).items():
        if is_found[own].any():
            errors[name] = np.abs(ours - theirs)[own][is_found[own]].max() / max(np.abs(theirs[own]).max(), floor)
    worst, loss_error = max(errors, key=errors.get), abs(loss - expected["loss"]) / max(1, abs(expected["loss"]))
    print(f"loss {loss:.5f}: error {loss_error:.1e}; {len(errors)} gradients: at most {errors[worst]:.1e}, {worst}")
    assert floor > 1e-7, "the reference's gradients are not alive"
    assert loss_error <= BOUND
    assert errors[worst] <= bound, worst
    return loss_error, errors[worst]


def _entries_by_name(expected):
    ends = np.cumsum(expected["gradient.counts"])
    return dict(zip(expected["gradient.names"].tolist(), map(slice, [0, *ends], ends), strict=True))


def _trace_converter(family, model, expected, wanted):
    """For each stored tensor: the places that the sketch's entries land on, which entries, and by what factors.

    A converter only moves and scales trained values. So it is run with ones at those entries, and then with labels.
    """
    entries = _entries_by_name(expected)
    sizes = dict(zip(entries, expected["gradient.sizes"], strict=True))
    take, add = Checkpoint.take, conversion.Conversion.add

    def convert(marks):
        found = {}

        def marked(source, name, *shape):
            array = take(source, name, *shape)
            if sizes.get(name) != array.size:
                return array
            flat = np.zeros(array.size, np.float32)
            flat[expected["gradient.places"][entries[name]]] = marks[entries[name]]
            return flat.reshape(array.shape)

        def record(out, name, array, *tier, **named):
            if name in wanted:
                found[name] = np.array(array).reshape(-1)
            add(out, name, array, *tier, **named)
            if len(found) == len(wanted):
                raise _Traced

        with (
            tempfile.TemporaryDirectory() as folder,
            mock.patch.object(Checkpoint, "take", marked),
            mock.patch.object(conversion.Conversion, "add", record),
            mock.patch.object(conversion, "cached_bundles", list),
            suppress(_Traced),
        ):
            mlx_engines.convert(family.name, model, output=Path(folder, "bundle"), quantize="fp32")
        return found

    count, traced = len(expected["gradient.values"]), {}
    ones, labels = convert(np.ones(count)), convert(np.arange(count) + _FIRST_LABEL)
    for name, scales in ones.items():
        places = np.flatnonzero(labels[name] != scales)
        traced[name] = places, np.rint(labels[name][places] / scales[places]).astype(int) - _FIRST_LABEL, scales[places]
    return traced


class _Traced(Exception):
    """Ends a conversion, once it has given every tensor that is wanted."""


def write_clips(folder, *clips):
    """Data for `finetune`, from pairs of an `Audio` or a path, and a transcript."""
    folder.mkdir(parents=True)
    for number, (audio, text) in enumerate(clips):
        (audio if isinstance(audio, mlx_engines.Audio) else mlx_engines.read_audio(audio)).save(
            folder / f"{number}.wav"
        )
        (folder / f"{number}.txt").write_text(text)
    return folder


def overfit(model, audio, text, folder, quantize="fp32", **options):
    """`finetune` on one clip, which is saved in 16 bits as `folder/data/0.wav`. The report's `path` is the bundle."""
    base, data = base_of(model, quantize=quantize), write_clips(folder / "data", (audio, text))
    return finetune(base.family.name, data, folder / "tuned", model=base.bundle.path, sample=False, **options)


def step_seconds(model, example, parts=(), quantize="fp32", **settings):
    """The processor time of the trainer's step on one example: draws, loss, gradients, clipping and AdamW.

    Time the reference's with `training_reference.seconds_of`. Call `blas.preload` before importing this module.
    """
    base = base_of(model, parts, quantize, **settings)
    with worker.holding(memory.for_steps(base, spare=worker.run(device.free_memory))):
        return seconds_of(stepper(base, example))


def stepper(base, example):
    """A function that takes a step on the example, and returns its loss."""
    held = SimpleNamespace(load=lambda: {name: mx.array(value) for name, value in example.items()})
    trainer = worker.run(lambda: Trainer(base, Dataset([held], (), ()), Schedule(100, 1, 1, 0)))

    def step():
        loss = trainer.accumulate(0)
        trainer.clip()
        trainer.update(0)
        return loss

    return lambda: worker.run(step)
