"""An engine's counts, from the middle of an utterance."""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from unittest import mock

import mlx.core as mx
from mlx.utils import tree_flatten

from mlx_engines.generation.loop import Batch
from mlx_engines.loading import registry
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.residency import read_weights
from mlx_engines.nn.streaming import Carry
from tests.benchmarks.counts.hollow import HollowBundle
from tests.benchmarks.counts.meter import Cost, Meter
from tests.benchmarks.counts.subjects import Subject, declared

ROWS = 4
_PAST_THE_START = 20  # steps; an engine bars its stop token in the first few


@dataclass(frozen=True)
class Counts:
    subject: Subject
    memory: int  # bytes of weights and tables
    deferred: int  # of those, the bytes that only cloning or Mandarin needs
    disk: int  # bytes of tensors
    chunk_frames: int
    chunk: Cost
    step: Cost | None
    batched_step: Cost | None  # of `ROWS` rows together
    flow_step: Cost | None

    @property
    def batched_share(self):
        """The weight bytes for each frame of a batch, over those for a frame alone."""
        return self.batched_step.weight_bytes / ROWS / self.step.weight_bytes


def count(engine, quantize="int8"):
    spec, bundle = registry.SPECS[engine], HollowBundle.of(engine, quantize)
    network = bundle.network(spec.half_dtype if quantize == "fp16" else "float32")
    deferred = [part for part in network.modules() if getattr(part, "is_deferred", False)]
    read_weights(network, deferred_too=True)
    with ExitStack() as patches:
        for name in getattr(declared(engine), "UNNEEDED", ()):
            patches.enter_context(mock.patch(name))
        built = spec.engine.load()(network, bundle, Compute.of_path("gpu"))
    subject = declared(engine).subject(network, built, bundle.manifest.sample_rate)
    meter = Meter(_arrays(network.parameters()))
    with meter.as_on_metal(), _never_evaluating():
        return Counts(
            subject=subject,
            memory=sum(x.nbytes for x in _arrays(network.state)),
            deferred=sum(x.nbytes for part in deferred for x in _arrays(part.state)),
            disk=sum(x.nbytes for x in _arrays(bundle.stored())),
            chunk_frames=spec.info.chunk,
            chunk=_chunk(meter, subject, spec.info.chunk),
            flow_step=subject.solve and _flow_step(meter, subject),
            step=subject.decoding and _step(meter, subject, 1),
            batched_step=subject.decoding and _step(meter, subject, ROWS),
        )


def _arrays(tree):
    return [leaf for _, leaf in tree_flatten(tree) if isinstance(leaf, mx.array)]


@contextmanager
def _never_evaluating():
    with mock.patch.multiple(mx, eval=lambda *_: None, async_eval=lambda *_: None):
        yield


def _chunk(meter, subject, frames):
    carry = Carry()

    def decode(index):
        return _arrays([subject.decode(slice(index * frames, (index + 1) * frames), carry), carry.held])

    return meter.cost(decode(0) + decode(1), lambda: decode(2))


def _flow_step(meter, subject):
    states = subject.solve()
    return meter.cost([next(states)], lambda: [next(states)])


def _step(meter, subject, count):
    def advance(batch):
        steps = subject.decoding.step(batch)
        for row, step in zip(batch.rows, steps, strict=True):
            row.steps += 1
            row.queued += len(step.tokens)
        return _arrays([[list(step) for step in steps], [row.key for row in batch.rows]])

    rows, caches, earlier = [subject.new_row(seed) for seed in range(count)], [], []
    for row in rows:
        caches.append(_finished(subject.decoding.prefill(row)))
        earlier += advance(Batch([row], caches[-1]))
        row.steps = row.queued = _PAST_THE_START
    batch = Batch(rows, DecoderCache.merge(caches))
    return meter.cost(earlier + advance(batch), lambda: advance(batch))


def _finished(prefilling):
    while isinstance(prefilling, Generator):
        try:
            next(prefilling)
        except StopIteration as end:
            return end.value
    return prefilling
