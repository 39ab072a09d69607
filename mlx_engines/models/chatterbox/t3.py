"""T3, the language model from text tokens to speech tokens: a Llama, or in Turbo and Nano a GPT-2."""

from collections.abc import Sequence

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.attention import Attention
from mlx_engines.nn.decoder import LanguageModelConfig, language_model
from mlx_engines.nn.linear import Embedding, Linear
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.weights import Weights

START, STOP = 6561, 6562  # the tokens below them are S3's
_PERCEIVER_HEADS = 4


class Perceiver(nn.Module):
    """Resamples a prompt to a fixed number of vectors. One layer attends to the prompt, and then to its own result."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.queries = weights.array("queries")
        self.norm = LayerNorm(weights / "norm")
        self.attention = Attention(weights, _PERCEIVER_HEADS)

    def __call__(self, prompt: mx.array) -> mx.array:
        queries = mx.broadcast_to(self.queries.astype(prompt.dtype), (len(prompt), *self.queries.shape[1:]))
        summary = self._attend(queries, prompt)
        return self._attend(summary, summary)

    def _attend(self, x: mx.array, source: mx.array) -> mx.array:
        return x + self.attention(self.norm(x), memory=self.attention.project_memory(self.norm(source)))


class TokenEmbedding(nn.Module):
    """With learnt positions, where the backbone has none of its own."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.tokens = Embedding(weights / "tokens")
        self.positions = Embedding(weights / "positions") if "positions" in weights else None

    def add_positions(self, x: mx.array, start: int = 0) -> mx.array:
        return x if self.positions is None else x + self.positions(slice(start, start + x.shape[1]))

    def __call__(self, ids: mx.array, start: int = 0) -> mx.array:
        return self.add_positions(self.tokens(ids), start)


class T3(nn.Module):
    def __init__(self, weights: Weights, config: LanguageModelConfig) -> None:
        super().__init__()
        self.backbone = language_model(weights / "backbone", config)
        self.text = TokenEmbedding(weights / "text")
        self.speech = TokenEmbedding(weights / "speech")
        self.speaker_proj = Linear(weights / "speaker")
        self.perceiver = Perceiver(weights / "perceiver") if "perceiver" in weights else None
        self.emotion = weights.optional("emotion")
        self.head = Linear(weights / "head")

    def voice(self, speaker: mx.array, prompt: mx.array, exaggeration: float) -> mx.array:
        """(1, vectors, width): the conditioning that comes before the text."""
        embedded = self.speech(prompt)
        speaker = self.speaker_proj(speaker.astype(embedded.dtype))
        parts = [speaker[:, None], embedded if self.perceiver is None else self.perceiver(embedded)]
        if self.emotion is not None:
            parts.append(exaggeration * self.emotion[None, None])
        return mx.concatenate(parts, axis=1)

    def embed_text(self, ids: Sequence[int], guided: bool) -> mx.array:
        """What follows the voice. With guidance there is a second branch, whose text has positions but no tokens."""
        text = self.text.tokens(mx.array([list(ids)], mx.int32))
        # Upstream feeds the Llama its start twice.
        starts = [self.speech(mx.array([[START]], mx.int32))] * (1 if self.speech.positions is None else 2)
        branches = [text, mx.zeros_like(text)] if guided else [text]
        return mx.concatenate([mx.concatenate([self.text.add_positions(x), *starts], axis=1) for x in branches])
