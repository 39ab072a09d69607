"""The GPT-2 that turns a voice and a text into speech codes."""

from collections.abc import Sequence

import mlx.core as mx
from mlx import nn

from mlx_engines.models.indextts.config import GptConfig
from mlx_engines.nn.decoder import language_model
from mlx_engines.nn.linear import Embedding, Linear
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.weights import Weights


class Gpt(nn.Module):
    """Text and codes each count their own positions, which are added here: the backbone has none."""

    def __init__(self, weights: Weights, config: GptConfig) -> None:
        super().__init__()
        self.config = config
        self.backbone = language_model(weights / "backbone", config.backbone)
        self.text = Embedding(weights / "text")
        self.text_positions = Embedding(weights / "text_positions")
        self.languages = Embedding(weights / "languages") if "languages" in weights else None
        self.durations = Embedding(weights / "durations") if "durations" in weights else None
        self.codes = Embedding(weights / "codes")
        self.code_positions = Embedding(weights / "code_positions")
        self.norm = LayerNorm(weights / "norm")
        self.head = Linear(weights / "head")

    def embed_prompt(
        self, speaker: mx.array, emotion: mx.array | None, ids: Sequence[int], language: int | None
    ) -> mx.array:
        """All that comes before the codes: (1, positions, width)."""
        start, stop = self.config.start_text, self.config.stop_text
        tokens = mx.array([[start, *(token for token in ids if token not in (start, stop)), stop]], mx.int32)
        text = self.text(tokens) + self.text_positions(slice(tokens.shape[1]))
        if self.languages is not None and language is not None:
            text = text + self.languages(slice(language, language + 1))
        if emotion is None:
            return mx.concatenate([speaker.astype(text.dtype), text], axis=1)
        # Two places for a duration, which no released model can be given.
        free = mx.zeros_like(text[:, :2]) if self.durations is None else self.durations(mx.array([[1, 0]]))
        return mx.concatenate([(speaker + emotion).astype(text.dtype), free, text], axis=1)

    def latents(self, prompt: mx.array, codes: Sequence[int]) -> mx.array:
        """(1, codes, width): for each code, the hidden state that predicts it."""
        inputs = mx.array([[self.config.start_code, *codes[:-1]]], mx.int32)
        x = mx.concatenate([prompt, self.codes(inputs) + self.code_positions(slice(len(codes)))], axis=1)
        return self.norm(self.backbone(x)[:, prompt.shape[1] :])

    def logits(self, hidden: mx.array) -> mx.array:
        return self.head(self.norm(hidden))
