"""The language model of versions 2 and 3: Qwen2, with an embedding and a head for speech tokens."""

from collections.abc import Sequence

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.decoder import LanguageModelConfig, language_model
from mlx_engines.nn.linear import Embedding, Linear
from mlx_engines.nn.weights import Weights


class QwenLM(nn.Module):
    def __init__(self, weights: Weights, config: LanguageModelConfig) -> None:
        super().__init__()
        self.decoder = language_model(weights / "decoder", config)
        self.text_embedding = Embedding(weights / "text")
        self.speech_embedding = Embedding(weights / "speech")
        self.markers = Embedding(weights / "markers")  # before the text, and after it
        self.head = Linear(weights / "head")

    def embed_prompt(self, text_ids: Sequence[int], speaker: mx.array | None, speech: mx.array | None) -> mx.array:
        """(1, time, width). Only the flow hears the speaker in these versions."""
        start, task = (self.markers(slice(index, index + 1))[None] for index in range(2))
        parts = [start, self.text_embedding(mx.array([list(text_ids)], mx.int32)), task]
        return mx.concatenate(parts if speech is None else [*parts, self.speech_embedding(speech)], axis=1)
