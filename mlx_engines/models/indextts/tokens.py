"""Sampling speech codes from the GPT: IndexTTS's part in the token loop."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.contract.events import Progress
from mlx_engines.generation.beams import BeamRow, BeamSampler, extend, step_inputs
from mlx_engines.generation.loop import Batch, Step
from mlx_engines.generation.prompts import prefill
from mlx_engines.models.indextts.config import Options
from mlx_engines.models.indextts.gpt import Gpt
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compiling import Traces
from mlx_engines.runtime import stages

_PLACEHOLDER = 1  # upstream's id for each position of the prompt, which its repetition penalty takes for a code


@dataclass(eq=False, kw_only=True)
class CodeRow(BeamRow):
    prompt: mx.array


class CodeDecoding:
    def __init__(self, gpt: Gpt, compiled: bool) -> None:
        self.gpt = gpt
        self._draws = Traces(compiled)

    def new_row(
        self, prompt: mx.array, options: Options, limit: int, key: mx.array, is_cancelled: Callable[[], bool]
    ) -> CodeRow:
        config, codes = self.gpt.config, mx.arange(self.gpt.codes.rows)
        sampler = BeamSampler(
            beams=options.beams,
            stop=config.stop_code,
            temperature=options.temperature,
            top_k=options.top_k,
            top_p=options.top_p,
            repetition_penalty=options.repetition_penalty,
        )
        return CodeRow(
            limit=limit,
            key=key,
            is_cancelled=is_cancelled,
            sampler=sampler,
            length_penalty=options.length_penalty,
            last=mx.array(config.start_code, mx.int32),
            seen=mx.equal(codes, _PLACEHOLDER) | mx.equal(codes, config.start_code),
            prompt=prompt,
        )

    def prefill(self, row: CodeRow) -> Generator[Progress, None, DecoderCache]:
        cache = self.gpt.backbone.new_cache()
        yield from prefill(self.gpt.backbone, row.prompt, cache)
        stages.ended("prompt")
        return cache

    def step(self, batch: Batch[CodeRow]) -> list[Step]:
        gpt = self.gpt
        tokens, mask = step_inputs(batch.rows, int(batch.cache.length))
        positions = [[row.steps + (gpt.config.skips_a_position and row.steps > 0)] for row in batch.rows]
        x = gpt.codes(tokens) + gpt.code_positions(mx.array(positions, mx.int32))
        return extend(batch.rows, gpt.logits(gpt.backbone(x, batch.cache, mask=mask)), self._draws)

    def stop(self, row: CodeRow, step: Step) -> int | None:
        return row.read(step)
