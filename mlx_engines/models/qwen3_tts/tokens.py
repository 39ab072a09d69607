"""Sampling frames from the talker: Qwen3-TTS's part in the token loop."""

from collections.abc import Generator, Hashable
from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.contract.events import Progress
from mlx_engines.generation.dual import DualDecoding, DualRow
from mlx_engines.generation.prompts import PromptCache
from mlx_engines.generation.sampling import choose, keep_top_k, keep_top_p, largest, penalize
from mlx_engines.models.qwen3_tts.model import Talker
from mlx_engines.models.qwen3_tts.prompt import Prompt
from mlx_engines.nn.cache import DecoderCache

_MIN_FRAMES = 2


@dataclass(frozen=True)
class Sampler:
    temperature: float
    top_k: int
    top_p: float

    def filter(self, logits: mx.array) -> mx.array:
        """In transformers' order."""
        if not self.temperature:
            return logits
        return keep_top_p(keep_top_k(self._tempered(logits), self.top_k), self.top_p)

    def draw(self, logits: mx.array, key: mx.array) -> mx.array:
        return choose(self.filter(logits), 1 if self.temperature else 0, key, self._tempered(largest(logits)))

    def _tempered(self, logits: mx.array) -> mx.array:
        return logits / max(self.temperature, 1e-6)


@dataclass(eq=False, kw_only=True)
class TalkerRow(DualRow):
    prompt: Prompt
    prefix_key: Hashable  # all that the prompt's prefix depends on
    trailing_text: mx.array  # frame n adds text embedding n; past the end, the last one
    first_sampler: Sampler
    repetition_penalty: float
    seen: mx.array  # whether each code of the first codebook has occurred


class TalkerDecoding(DualDecoding[TalkerRow]):
    def __init__(self, talker: Talker, compiled: bool) -> None:
        super().__init__(talker.backbone, talker.code_predictor, compiled)
        self.talker = talker
        self.prompts = PromptCache(talker.backbone)
        self.choices = mx.arange(talker.end + 1)
        mx.eval(self.choices)

    def prefill(self, row: TalkerRow) -> Generator[Progress, None, DecoderCache]:
        return self.prompts.fetch(row.prefix_key, row.prompt.prefix)

    def first_logits(self, hidden: mx.array) -> mx.array:
        return self.talker.head(hidden)

    def first_code(self, row: TalkerRow, logits: mx.array, key: mx.array) -> tuple[mx.array, mx.array]:
        code = self.draws.get(row.first_sampler, row.first_sampler.draw)(self.constrain(row, logits), key)
        row.seen = row.seen | mx.equal(self.choices, code)
        return mx.minimum(code, self.talker.end - 1), mx.equal(code, self.talker.end)

    def constrain(self, row: TalkerRow, logits: mx.array) -> mx.array:
        """The first codebook's logits, with repeats penalised and an early end ruled out."""
        logits = penalize(logits, row.seen, row.repetition_penalty)
        return mx.where(self.choices == self.talker.end, -mx.inf, logits) if row.steps < _MIN_FRAMES else logits

    def next_input(self, row: TalkerRow, frame: mx.array) -> mx.array:
        text = row.trailing_text
        return self.talker.embed_frames(frame) + text[:, min(row.steps, text.shape[1] - 1)]
