"""VoxCPM's part in the token loop. A step makes a patch of latents. Its token says whether that is the last."""

from collections.abc import Generator
from dataclasses import dataclass, field

import mlx.core as mx

from mlx_engines.contract.events import Progress
from mlx_engines.generation.loop import Batch, Row, Step
from mlx_engines.generation.prompts import prefill
from mlx_engines.generation.sampling import runs
from mlx_engines.models.voxcpm.config import Options
from mlx_engines.models.voxcpm.flow import PatchFlow, Schedule
from mlx_engines.models.voxcpm.model import VoxCpm
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.runtime import stages

FEWEST_PATCHES = 4


@dataclass(eq=False, kw_only=True)
class PatchRow(Row):
    options: Options
    schedule: Schedule
    opening: Generator[Progress, None, DecoderCache] | None  # prefills a reference
    prompt: mx.array  # the language models' inputs after that
    tail: mx.array  # the last patches of a voice that it continues, or none
    previous: mx.array  # (1, frames, channels): the last patch, or zeros after text
    patches: list[mx.array] = field(default_factory=list)  # one like that for each token that has been read


class PatchDecoding:
    def __init__(self, model: VoxCpm, compiled: bool) -> None:
        self.model = model
        self.flow = PatchFlow(model.dit, model.config.mean_flow, compiled)

    def prefill(self, row: PatchRow) -> Generator[Progress, None, DecoderCache]:
        cache = self.model.lm.new_cache() if row.opening is None else (yield from row.opening)
        before, row.prompt = row.prompt[:, :-1], row.prompt[:, -1:]
        yield from prefill(self.model.lm, before, cache)
        stages.ended("prompt")
        return cache

    def step(self, batch: Batch[PatchRow]) -> list[Step]:
        model, rows = self.model, batch.rows
        previous = mx.concatenate([row.previous for row in rows])
        hidden = model.lm(model.embed_patches(previous) if rows[0].steps else rows[0].prompt, batch.cache)
        is_last = mx.argmax(model.lm.stop_logits(hidden), axis=-1).astype(mx.int32)
        for _, span in runs(row.options.steps for row in rows):
            alike = rows[span]
            noise = mx.stack([mx.random.normal(model.patch_shape, key=row.next_key()) for row in alike])
            scales = mx.array([[[row.options.cfg_scale]] for row in alike], mx.float32)
            patches = self.flow.solve(noise, hidden[span], previous[span], alike[0].schedule, scales)
            for index, row in enumerate(alike):
                row.previous = patches[index : index + 1]
        return [Step(is_last[index, :], row.previous) for index, row in enumerate(rows)]

    def stop(self, row: PatchRow, step: Step) -> int | None:
        row.patches.append(step.extra)
        return 1 if step.tokens.item() and len(row.patches) >= FEWEST_PATCHES else None
