"""T3, the language model from text tokens to speech tokens: a Llama, or in Turbo a GPT-2."""

from collections.abc import Mapping, Sequence
from typing import Any

import mlx.core as mx

from mlx_engines.nn.attention import attend
from mlx_engines.nn.decoder import Decoder
from mlx_engines.nn.layers import Embedding, LayerNorm, Linear
from mlx_engines.nn.weights import Weights

START, STOP = 6561, 6562  # the tokens below them are S3's
_PERCEIVER_HEADS = 4


class Perceiver:
    """Sums a prompt up in a fixed number of vectors. One layer attends to the prompt, and then to its own result."""

    def __init__(self, weights: Weights) -> None:
        self.queries, self.norm = weights.array("queries"), LayerNorm(weights / "norm")
        self.query, self.key, self.value, self.out = (Linear(weights / n) for n in ("query", "key", "value", "out"))

    def __call__(self, prompt: mx.array) -> mx.array:
        summary = self._attend(self.queries, prompt)
        return self._attend(summary, summary)

    def _attend(self, x: mx.array, memory: mx.array) -> mx.array:
        memory = self.norm(memory)
        return x + self.out(attend(self.query(self.norm(x)), self.key(memory), self.value(memory), _PERCEIVER_HEADS))


class _Table:
    """Token embeddings, with learnt positions where the backbone has none of its own."""

    def __init__(self, weights: Weights) -> None:
        self.tokens = Embedding(weights / "tokens")
        self.positions = Embedding(weights / "positions") if "positions" in weights else None

    def place(self, x: mx.array, start: int = 0) -> mx.array:
        return x + self.positions(mx.arange(start, start + x.shape[1])) if self.positions else x

    def __call__(self, ids: mx.array, start: int = 0) -> mx.array:
        return self.place(self.tokens(ids), start)


class T3:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.backbone = Decoder(weights / "backbone", config)
        self.text, self.speech = _Table(weights / "text"), _Table(weights / "speech")
        self.speaker, self.head = Linear(weights / "speaker"), Linear(weights / "head")
        self.perceiver = Perceiver(weights / "perceiver") if "perceiver" in weights else None
        self.emotion = weights.optional("emotion")

    def voice(self, speaker: mx.array, prompt: mx.array, exaggeration: float) -> mx.array:
        """(1, vectors, width): all that comes before the text."""
        heard = self.speech(prompt)
        parts = [self.speaker(speaker)[:, None], self.perceiver(heard) if self.perceiver else heard]
        if self.emotion is not None:
            parts.append(exaggeration * self.emotion[None, None])
        return mx.concatenate(parts, axis=1)

    def prefix(self, voice: mx.array, ids: Sequence[int], guided: bool) -> mx.array:
        """With guidance there is a second row, in which the text has its positions but no tokens."""
        text = self.text.tokens(mx.array([list(ids)], mx.int32))
        start = self.speech(mx.array([[START]], mx.int32))
        starts = [start, start] if self.speech.positions else [start]  # upstream feeds the Llama its start twice
        rows = [text, mx.zeros_like(text)] if guided else [text]
        return mx.concatenate([mx.concatenate([voice, self.text.place(row), *starts], axis=1) for row in rows])
