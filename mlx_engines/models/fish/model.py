"""The slow model, which reads text and picks each frame's semantic code, and the fast one, which picks the rest."""

from collections.abc import Mapping
from typing import Any

import mlx.core as mx

from mlx_engines.models.fish.rotation import RoundedRope
from mlx_engines.models.fish.sampling import WINDOW, Sampler
from mlx_engines.nn.decoder import Decoder
from mlx_engines.nn.layers import Embedding, Linear
from mlx_engines.nn.weights import Weights


class Slow:
    def __init__(self, weights: Weights, config: Mapping[str, Any], context: int) -> None:
        self.text = Embedding(weights / "text")
        self.speech = Embedding(weights / "speech")  # a row for each semantic code, then the stop token's
        self.codes = Embedding(weights / "codes")  # one codebook after another
        self.decoder = Decoder(weights / "decoder", config, RoundedRope(config, context, weights.form))
        self.stop = self.speech.rows - 1

    def embed_frames(self, frames: mx.array) -> mx.array:
        """(1, time, codebooks) to (1, time, width)."""
        books = frames.shape[-1]
        total = self.speech(frames[..., 0]) + self.codes(frames + self.stop * mx.arange(books)).sum(axis=-2)
        return total / (books + 1) ** 0.5  # type: ignore[no-any-return]


class Fast:
    def __init__(self, weights: Weights, config: Mapping[str, Any], books: int) -> None:
        self.codes = Embedding(weights / "codes")
        self.decoder = Decoder(weights / "decoder", config, RoundedRope(config, books, weights.form))
        self.head = Linear(weights / "head")
        self.books = books


class FishRules:
    """One segment's `nn.dual.Rules`."""

    def __init__(self, slow: Slow, fast: Fast, sampler: Sampler) -> None:
        self.slow, self.fast, self.sampler = slow, fast, sampler
        self.books, self.later_settings = fast.books, sampler
        self.recent = mx.full((1, WINDOW), -1, mx.int32)

    def first_code(self, hidden: mx.array, step: int, key: mx.array) -> tuple[mx.array, mx.array]:
        logits = self.slow.speech.project(hidden)
        code = self.sampler.draw_semantic(logits, self.recent, key)
        if step == 0:  # as upstream: the first frame never ends the speech, and never counts as recent
            code = mx.where(code == self.slow.stop, mx.argmax(logits[..., :-1], axis=-1).astype(mx.int32), code)
        else:
            self.recent = mx.concatenate([self.recent[:, 1:], code], axis=1)
        return mx.minimum(code, self.slow.stop - 1), mx.equal(code, self.slow.stop)

    def small_start(self, hidden: mx.array) -> mx.array:
        return hidden

    def small_input(self, book: int, code: mx.array) -> mx.array:
        return self.fast.codes(code)

    def later_code(self, book: int, hidden: mx.array, key: mx.array) -> mx.array:
        return self.sampler.draw(self.fast.head(hidden), key)

    def large_input(self, frame: mx.array, step: int) -> mx.array:
        return self.slow.embed_frames(frame)
