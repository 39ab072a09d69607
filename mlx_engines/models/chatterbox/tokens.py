"""Sampling speech tokens from T3: Chatterbox's part in the token loop."""

from collections.abc import Mapping
from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.contract.job import Job
from mlx_engines.generation.loop import Batch, Row, Step
from mlx_engines.generation.sampling import choose, keep_min_p, keep_top_k, keep_top_p, penalize
from mlx_engines.models.chatterbox.config import Options
from mlx_engines.models.chatterbox.t3 import START, STOP, T3
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.runtime import stages


@dataclass(eq=False, kw_only=True)
class T3Row(Row):
    options: Options
    inputs: mx.array  # the backbone's next, for each branch
    seen: mx.array  # whether each token has occurred


class T3Decoding:
    def __init__(self, t3: T3, variant: str) -> None:
        self.t3 = t3
        self._turbo = variant == "turbo"
        self._vocabulary = mx.arange(t3.speech.tokens.rows)
        mx.eval(self._vocabulary)

    def new_row(self, job: Job, voice: Mapping[str, mx.array], options: Options, limit: int, key: mx.array) -> T3Row:
        conditioning = self.t3.voice(voice["speaker"], voice["prompt"], options.exaggeration)
        return T3Row(
            limit=limit,
            key=key,
            guidance=options.cfg_weight,
            is_cancelled=job.state.is_cancelled,
            options=options,
            inputs=self.t3.prefix(conditioning, job.tokens.ids, options.cfg_weight > 0),
            seen=mx.equal(self._vocabulary, START),
        )

    def prefill(self, row: T3Row) -> DecoderCache:
        """The prompt is short, so all of it goes into the first step."""
        return self.t3.backbone.new_cache()

    def step(self, batch: Batch[T3Row]) -> list[Step]:
        branches = batch.branches
        hidden = self.t3.backbone(mx.concatenate([row.inputs for row in batch.rows]), batch.cache)
        if batch.rows[0].steps == 0:
            stages.ended("prompt", hidden)
        steps = []
        for row, entries, logits in zip(
            batch.rows, branches.entries, branches.guide(self.t3.head(hidden[:, -1])), strict=True
        ):
            token = choose(self._filter(row, logits), 1.0 if row.options.temperature else 0.0, row.next_key())
            chosen = mx.equal(self._vocabulary, token)
            row.seen = chosen if self._turbo and not row.steps else row.seen | chosen  # Turbo forgets its start
            row.inputs = mx.repeat(self.t3.speech(token[None], row.steps + 1), len(entries), axis=0)
            steps.append(Step(token, row.seen))
        return steps

    def stop(self, row: T3Row, step: Step) -> int | None:
        return None if step.tokens.item() != STOP or (self._turbo and not row.tokens) else 0

    def _filter(self, row: T3Row, logits: mx.array) -> mx.array:
        """In upstream's order: Turbo penalises last, and the others first."""
        options = row.options
        if not self._turbo:
            logits = penalize(logits, row.seen, options.repetition_penalty)
        logits = logits / max(options.temperature or 1, 1e-6)
        logits = keep_top_p(keep_min_p(keep_top_k(logits, options.top_k), options.min_p), options.top_p)
        return penalize(logits, row.seen, options.repetition_penalty) if self._turbo else logits
