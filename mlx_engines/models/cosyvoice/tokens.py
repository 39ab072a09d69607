"""CosyVoice's part in the token loop."""

from collections.abc import Generator
from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.contract.events import Progress
from mlx_engines.generation.loop import Batch, Row, Step, keys_of
from mlx_engines.generation.prompts import prefill
from mlx_engines.generation.sampling import runs
from mlx_engines.models.cosyvoice.config import Config, Options
from mlx_engines.models.cosyvoice.model import LanguageModel
from mlx_engines.models.cosyvoice.sampling import Sampler
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compiling import Traces
from mlx_engines.runtime import stages


@dataclass(eq=False, kw_only=True)
class SpeechRow(Row):
    options: Options
    least: int  # tokens
    inputs: mx.array  # the decoder's next: at first, the whole prompt
    recent: mx.array  # (1, window): the last tokens, with -1 where there are none yet


class SpeechDecoding:
    def __init__(self, lm: LanguageModel, config: Config, compiled: bool) -> None:
        self.lm = lm
        self._config = config
        self._draws = Traces(compiled)

    def prefill(self, row: SpeechRow) -> Generator[Progress, None, DecoderCache]:
        """The voice's speech follows the text, so hardly any of a prompt could be kept for the next."""
        cache, before, row.inputs = self.lm.decoder.new_cache(), row.inputs[:, :-1], row.inputs[:, -1:]
        yield from prefill(self.lm.decoder, before, cache)
        stages.ended("prompt")
        return cache

    def step(self, batch: Batch[SpeechRow]) -> list[Step]:
        hidden = self.lm.decoder(mx.concatenate([row.inputs for row in batch.rows]), batch.cache)
        logits, drawn = self.lm.head(hidden[:, -1]), []
        for sampler, span in runs(map(self.sampler, batch.rows)):
            rows = batch.rows[span]
            tokens, recent, keys = self._draws.get(sampler, sampler.step)(
                logits[span], mx.concatenate([row.recent for row in rows]), keys_of(rows)
            )
            drawn.append(tokens)
            for index, row in enumerate(rows):
                row.recent, row.key = recent[index : index + 1], keys[index, :]
        chosen, table = mx.concatenate(drawn), self.lm.speech_embedding
        has_stop = table.rows >= self.lm.head.output_dims  # version 1 cannot embed its stop
        embedded = table(chosen if has_stop else mx.minimum(chosen, table.rows - 1))
        for index, row in enumerate(batch.rows):
            row.inputs = embedded[index : index + 1]
        return [Step(chosen[index], row.recent) for index, row in enumerate(batch.rows)]

    def stop(self, row: SpeechRow, step: Step) -> int | None:
        return 0 if int(step.tokens) >= self._config.speech_tokens else None

    def sampler(self, row: SpeechRow) -> Sampler:
        options, config = row.options, self._config
        return Sampler(
            temperature=options.temperature,
            top_k=options.top_k,
            top_p=options.top_p,
            repeats=config.repeats,
            barred=config.speech_tokens if row.steps < row.least else None,  # upstream bars no other stop
        )
