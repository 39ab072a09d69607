"""A described emotion to the model's answer, greedily."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Progress
from mlx_engines.g2p.models.indextts_emotion import EmotionTokenizer
from mlx_engines.generation.loop import Batch, Row, Step, generate_tokens
from mlx_engines.generation.prompts import prefill
from mlx_engines.models.indextts_emotion.model import EmotionModel
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compute import Compute

MAX_TOKENS = 512  # eight scores take about 80; upstream would wait for 32,768


@dataclass(eq=False, kw_only=True)
class _Answer(Row):
    unread: mx.array  # (1, time): at first, the whole question


class EmotionEngine:
    def __init__(self, model: EmotionModel, bundle: Bundle, compute: Compute) -> None:
        self._model = model
        self.tokenizer = EmotionTokenizer(bundle.read_json("tokenizer.json"))
        if self.tokenizer.size > model.tokens.rows:
            raise bundle.damaged("its tokenizer gives ids that its model lacks")

    def answer(self, text: str) -> Iterator[Progress | list[int]]:
        """The last item is the answer's tokens."""
        row = _Answer(limit=MAX_TOKENS, unread=mx.array([self.tokenizer.question(text)], mx.int32))
        yield from generate_tokens(self, row)
        yield row.tokens

    def prefill(self, row: _Answer) -> Generator[Progress, None, DecoderCache]:
        cache, before, row.unread = self._model.decoder.new_cache(), row.unread[:, :-1], row.unread[:, -1:]
        yield from prefill(self._model.decoder, self._model.tokens(before), cache)
        return cache

    def step(self, batch: Batch[_Answer]) -> list[Step]:
        (row,), model = batch.rows, self._model
        logits = model.tokens.as_linear(model.decoder(model.tokens(row.unread), batch.cache))
        row.unread = logits.argmax(axis=-1).astype(mx.int32)
        return [Step(row.unread[0])]

    def stop(self, row: _Answer, step: Step) -> int | None:
        return 0 if int(step.tokens) == self.tokenizer.end else None
