"""Sampling speech tokens from T3: Chatterbox's part in the token loop."""

from collections.abc import Callable, Generator, Hashable, Mapping
from dataclasses import dataclass
from functools import partial

import mlx.core as mx

from mlx_engines.contract.events import Progress
from mlx_engines.contract.job import Job
from mlx_engines.generation.guidance import Branches
from mlx_engines.generation.loop import Batch, Row, Step, keys_of
from mlx_engines.generation.prompts import PromptCache
from mlx_engines.generation.sampling import (
    choose,
    keep_min_p,
    keep_top_k,
    keep_top_p,
    penalize,
    runs,
    split_keys,
    token_ids,
)
from mlx_engines.models.chatterbox.config import Options
from mlx_engines.models.chatterbox.t3 import START, STOP, T3
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compiling import Traces
from mlx_engines.runtime import stages


@dataclass(frozen=True, kw_only=True)
class Sampler:
    guidance: float
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    repetition_penalty: float
    penalizes_last: bool  # as upstream's Turbo does; the others penalise first
    forgets: bool  # what has been seen so far: Turbo does, after its start token

    def filter(self, logits: mx.array, seen: mx.array) -> mx.array:
        if not self.penalizes_last:
            logits = penalize(logits, seen, self.repetition_penalty)
        logits = logits / max(self.temperature or 1, 1e-6)
        logits = keep_top_p(keep_min_p(keep_top_k(logits, self.top_k), self.min_p), self.top_p)
        return penalize(logits, seen, self.repetition_penalty) if self.penalizes_last else logits

    def step(self, logits: mx.array, seen: mx.array, keys: mx.array) -> tuple[mx.array, mx.array, mx.array]:
        """From the logits of some rows' branches: their tokens, and their next `seen` and keys."""
        keys = split_keys(keys, 2)
        logits = Branches((self.guidance,) * len(keys)).guide(logits)
        tokens = choose(self.filter(logits, seen), 1.0 if self.temperature else 0.0, keys[:, 1])
        chosen = mx.equal(token_ids(logits), tokens[:, None])
        return tokens, chosen if self.forgets else seen | chosen, keys[:, 0]


@dataclass(eq=False, kw_only=True)
class T3Row(Row):
    options: Options
    voice_key: Hashable  # all that the voice's embeddings depend on
    voice: Callable[[], mx.array]
    inputs: mx.array  # the backbone's next, for each branch
    seen: mx.array  # (1, vocabulary): whether each token has occurred


class T3Decoding:
    def __init__(self, t3: T3, variant: str, compiled: bool) -> None:
        self.t3 = t3
        self._turbo = variant == "turbo"
        self._draws = Traces(compiled)
        self.prompts = PromptCache(t3.backbone)

    def new_row(self, job: Job, voice: Mapping[str, mx.array], options: Options, limit: int, key: mx.array) -> T3Row:
        return T3Row(
            limit=limit,
            key=key,
            guidance=options.cfg_weight,
            is_cancelled=job.state.is_cancelled,
            options=options,
            voice_key=(job.voice.key, options.exaggeration),
            voice=partial(self.t3.voice, voice["speaker"], voice["prompt"], options.exaggeration),
            inputs=self.t3.embed_text(job.tokens.ids, options.cfg_weight > 0),
            seen=mx.equal(mx.arange(self.t3.speech.tokens.rows), START)[None],
        )

    def prefill(self, row: T3Row) -> Generator[Progress, None, DecoderCache]:
        """The voice is the same for both branches and for every segment. The text goes into the first step."""
        cache = yield from self.prompts.fetch(row.voice_key, row.voice)
        return DecoderCache.merge([cache] * len(row.inputs))

    def step(self, batch: Batch[T3Row]) -> list[Step]:
        branches = batch.branches
        hidden = self.t3.backbone(mx.concatenate([row.inputs for row in batch.rows]), batch.cache)
        if batch.rows[0].steps == 0:
            stages.ended("prompt", hidden)
        logits, tokens = self.t3.head(hidden[:, -1]), []
        for sampler, span in runs(map(self._sampler, batch.rows)):
            rows = batch.rows[span]
            drawn, seen, keys = self._draws.get(sampler, sampler.step)(
                logits[branches.entries_of(span)], mx.concatenate([row.seen for row in rows]), keys_of(rows)
            )
            tokens.append(drawn)
            for index, row in enumerate(rows):
                row.seen, row.key = seen[index : index + 1], keys[index, :]
        chosen = mx.concatenate(tokens)
        embedded, steps = self.t3.speech.tokens(chosen[:, None]), []
        for index, (row, entries) in enumerate(zip(batch.rows, branches.entries, strict=True)):
            x = self.t3.speech.add_positions(embedded[index : index + 1], row.steps + 1)
            row.inputs = mx.repeat(x, len(entries), axis=0)
            steps.append(Step(chosen[index : index + 1], row.seen))
        return steps

    def stop(self, row: T3Row, step: Step) -> int | None:
        return None if step.tokens.item() != STOP or (self._turbo and not row.tokens) else 0

    def _sampler(self, row: T3Row) -> Sampler:
        options = row.options
        return Sampler(
            guidance=row.guidance,
            temperature=options.temperature,
            top_k=options.top_k,
            top_p=options.top_p,
            min_p=options.min_p,
            repetition_penalty=options.repetition_penalty,
            penalizes_last=self._turbo,
            forgets=self._turbo and not row.steps,
        )
