"""Sampling semantic tokens from the GPT: GPT-SoVITS's part in the token loop."""

from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.contract.job import UtteranceState
from mlx_engines.generation.loop import Batch, Row, Step
from mlx_engines.generation.sampling import choose, keep_top_k, keep_within_p, penalize
from mlx_engines.models.gpt_sovits.config import Options
from mlx_engines.models.gpt_sovits.gpt import Gpt
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.runtime import stages

_FEWEST_TOKENS = 11


@dataclass(frozen=True)
class GptPrompt:
    phones: mx.array  # a reference's transcript, then the text
    features: mx.array  # BERT's, for each phone
    tokens: mx.array  # the reference's semantic tokens


@dataclass(eq=False, kw_only=True)
class GptRow(Row):
    options: Options
    inputs: mx.array  # the GPT's next
    mask: mx.array | None  # for the prompt
    prompt_tokens: int
    seen: mx.array  # whether each token has occurred


def filter_logits(logits: mx.array, seen: mx.array, options: Options) -> mx.array:
    return keep_top_k(keep_within_p(penalize(logits, seen, options.repetition_penalty), options.top_p), options.top_k)


class GptDecoding:
    def __init__(self, gpt: Gpt) -> None:
        self.gpt = gpt
        self._vocabulary = mx.arange(gpt.token_embedding.rows)
        mx.eval(self._vocabulary)

    def new_row(self, prompt: GptPrompt, options: Options, limit: int, key: mx.array, state: UtteranceState) -> GptRow:
        inputs, mask = self.gpt.embed_prompt(prompt.phones, prompt.features, prompt.tokens)
        return GptRow(
            limit=limit,
            key=key,
            is_cancelled=state.is_cancelled,
            options=options,
            inputs=inputs,
            mask=mask,
            prompt_tokens=prompt.tokens.size,
            seen=mx.equal(self._vocabulary, prompt.tokens[:, None]).any(axis=0),
        )

    def prefill(self, row: GptRow) -> DecoderCache:
        """Phones attend to later phones, so the whole prompt goes into the first step."""
        return self.gpt.transformer.new_cache()

    def step(self, batch: Batch[GptRow]) -> list[Step]:
        rows, end = batch.rows, self.gpt.end
        all_logits = self.gpt(mx.concatenate([row.inputs for row in rows]), batch.cache, rows[0].mask)
        if rows[0].steps == 0:
            stages.ended("prompt", all_logits)
        steps = []
        for index, row in enumerate(rows):
            logits = all_logits[index]
            if row.steps < _FEWEST_TOKENS:
                logits = mx.where(self._vocabulary == end, -mx.inf, logits)
            logits = filter_logits(logits, row.seen, row.options)
            # The speech ends when that is the likeliest token, whichever is drawn.
            token = mx.where(logits.argmax() == end, end, choose(logits, row.options.temperature, row.next_key()))[None]
            row.seen = row.seen | mx.equal(self._vocabulary, token)
            row.inputs, row.mask = self.gpt.embed_tokens(token[None], row.prompt_tokens + row.steps), None
            steps.append(Step(token, row.seen))
        return steps

    def stop(self, row: GptRow, step: Step) -> int | None:
        return 0 if step.tokens.item() == self.gpt.end else None
