"""Speaking with an engine on its device. Import and use on the worker thread only."""

from collections.abc import Generator, Iterator, Sequence

import mlx.core as mx
import numpy as np

from mlx_engines.contract.converting import ConversionJob, ConvertingEngine
from mlx_engines.contract.editing import EditingEngine, EditJob
from mlx_engines.contract.events import Chunk, Event
from mlx_engines.contract.job import Job, Reference
from mlx_engines.contract.spec import CloningEngine, Engine
from mlx_engines.errors import SpeechError
from mlx_engines.loading.build import Loaded
from mlx_engines.runtime import device
from mlx_engines.synthesis.batcher import Batcher


class Speaker(Loaded[Engine]):
    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        assert isinstance(self.engine, CloningEngine)
        with device.running_on(self.device):
            arrays = self.engine.condition(references)
            mx.eval(arrays)
        return arrays

    def new_batcher(self) -> Batcher:
        return Batcher(self.speak, self.device)

    @staticmethod
    def random_key(entropy: Sequence[int]) -> mx.array:
        return mx.array(np.random.SeedSequence(entropy).generate_state(2))

    def speak(self, job: Job) -> Generator[Event, None, None]:
        return self.run(self._checked(job))

    def edit(self, job: EditJob) -> Generator[Event, None, None]:
        assert isinstance(self.engine, EditingEngine)
        return self.run(_finite(self.engine.edit(job)))

    def convert(self, job: ConversionJob) -> Generator[Event, None, None]:
        assert isinstance(self.engine, ConvertingEngine)
        return self.run(_finite(self.engine.convert(job)))

    def _checked(self, job: Job) -> Iterator[Event]:
        # MLX does not check indices.
        if not 0 <= min(job.tokens.ids) <= max(job.tokens.ids) < self.engine.vocabulary_size:
            raise self.bundle.damaged("its tokenizer gives ids that its model lacks")
        yield from _finite(self.engine.generate(job))


def _finite(events: Iterator[Event]) -> Iterator[Event]:
    for event in events:
        if isinstance(event, Chunk) and not np.isfinite(event.samples).all():
            raise SpeechError("the model produced NaN or infinite samples; convert it at a wider precision")
        yield event
