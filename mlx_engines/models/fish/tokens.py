"""Sampling frames from the slow and the fast model: Fish Speech's part in the token loop."""

from collections.abc import Generator
from dataclasses import dataclass, field

import mlx.core as mx

from mlx_engines.contract.events import Progress
from mlx_engines.generation.dual import DualDecoding, DualRow
from mlx_engines.generation.prompts import prefill
from mlx_engines.models.fish.model import Fish
from mlx_engines.models.fish.sampling import WINDOW, Sampler
from mlx_engines.nn.cache import DecoderCache


@dataclass(eq=False, kw_only=True)
class FishRow(DualRow):
    sampler: Sampler
    opening: Generator[Progress, None, DecoderCache]  # prefills all that comes before the segment's own turn
    recent: mx.array = field(default_factory=lambda: mx.full((1, WINDOW), -1, mx.int32))  # semantic codes


class FishDecoding(DualDecoding[FishRow]):
    def __init__(self, model: Fish, compiled: bool) -> None:
        super().__init__(model.slow.decoder, model.fast, compiled)
        self.slow = model.slow

    def prefill(self, row: FishRow) -> Generator[Progress, None, DecoderCache]:
        cache = yield from row.opening
        yield from prefill(self.backbone, row.inputs[:, :-1], cache)
        row.inputs = row.inputs[:, -1:]
        return cache

    def first_logits(self, hidden: mx.array) -> mx.array:
        return self.slow.semantic_embedding.as_linear(hidden)

    def first_code(self, row: FishRow, logits: mx.array, key: mx.array) -> tuple[mx.array, mx.array]:
        code = self.draws.get(row.sampler, row.sampler.draw_semantic)(logits, row.recent, key)
        stop = self.slow.stop
        if row.steps == 0:  # as upstream: the first frame never ends the speech, and never counts as recent
            code = mx.where(code == stop, mx.argmax(logits[..., :-1], axis=-1).astype(mx.int32), code)
        else:
            row.recent = mx.concatenate([row.recent[:, 1:], code], axis=1)
        return mx.minimum(code, stop - 1), mx.equal(code, stop)

    def next_input(self, row: FishRow, frame: mx.array) -> mx.array:
        return self.slow.embed_frames(frame)
