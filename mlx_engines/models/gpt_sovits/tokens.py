"""Sampling semantic tokens from the GPT: GPT-SoVITS's part in the token loop."""

from dataclasses import dataclass
from functools import partial

import mlx.core as mx

from mlx_engines.contract.job import UtteranceState
from mlx_engines.generation.loop import Batch, Row, Step, keys_of
from mlx_engines.generation.sampling import choose, keep_top_k, keep_within_p, penalize, runs, split_keys, token_ids
from mlx_engines.models.gpt_sovits.config import Options
from mlx_engines.models.gpt_sovits.gpt import Gpt
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compiling import Traces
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


def _sample(
    options: Options, may_end: bool, logits: mx.array, seen: mx.array, keys: mx.array
) -> tuple[mx.array, mx.array, mx.array]:
    """Some rows' tokens, and their next `seen` and keys. The vocabulary's last token is the end."""
    vocabulary, end, keys = token_ids(logits), logits.shape[1] - 1, split_keys(keys, 2)
    logits = logits.astype(mx.float32)
    logits = filter_logits(logits if may_end else mx.where(vocabulary == end, -mx.inf, logits), seen, options)
    # As vectors, for which MLX draws other noise than for rows. A seed's speech depends on that.
    drawn = mx.vmap(lambda own, key: choose(own, options.temperature, key))(logits, keys[:, 1])
    # The speech ends when that is the likeliest token, whichever is drawn.
    tokens = mx.where(logits.argmax(axis=1) == end, end, drawn)
    return tokens, seen | mx.equal(vocabulary, tokens[:, None]), keys[:, 0]


class GptDecoding:
    def __init__(self, gpt: Gpt, compiled: bool) -> None:
        self.gpt = gpt
        self._draws = Traces(compiled)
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
        rows = batch.rows
        logits = self.gpt(mx.concatenate([row.inputs for row in rows]), batch.cache, rows[0].mask)
        if rows[0].steps == 0:
            stages.ended("prompt", logits)
        steps = []
        for settings, span in runs((row.options, row.steps >= _FEWEST_TOKENS) for row in rows):
            tokens, seen, keys = self._draws.get(settings, partial(_sample, *settings))(
                logits[span], mx.stack([row.seen for row in rows[span]]), keys_of(rows[span])
            )
            for index, row in enumerate(rows[span]):
                token, row.seen, row.key = tokens[index : index + 1], seen[index, :], keys[index, :]
                row.inputs, row.mask = self.gpt.embed_tokens(token[None], row.prompt_tokens + row.steps), None
                steps.append(Step(token, row.seen))
        return steps

    def stop(self, row: GptRow, step: Step) -> int | None:
        return 0 if step.tokens.item() == self.gpt.end else None
