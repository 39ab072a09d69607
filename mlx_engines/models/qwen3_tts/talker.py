"""The two decoders, with their embeddings and heads, and how one utterance samples from them."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import mlx.core as mx

from mlx_engines.generation.sampling import choose, keep_top_k, keep_top_p, penalize
from mlx_engines.nn.activations import silu
from mlx_engines.nn.decoder import Decoder
from mlx_engines.nn.layers import Embedding, Linear
from mlx_engines.nn.transformer import FeedForward
from mlx_engines.nn.weights import Weights

_MIN_FRAMES = 2


class Talker:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.large = Decoder(weights / "talker", config["talker"])
        self.small = Decoder(weights / "predictor", config["predictor"])
        self.text = Embedding(weights / "text" / "embedding")
        self.text_projection = FeedForward(weights / "text", silu)
        # One table: the first codebook with the control codes, then each other codebook from its place in `starts`.
        self.codes = Embedding(weights / "codes" / "embedding")
        self.starts: list[int] = config["book_starts"]
        self._starts = mx.array(self.starts)
        # The first head has a row for each code and then one for the end; upstream never picks any other.
        self.heads = [Linear(head) for head in weights / "codes" / "heads"]
        self.end: int = config["codebook_size"]
        self.narrow = Linear(weights / "predictor" / "input") if "input" in weights / "predictor" else None

    def embed_text(self, ids: Sequence[int]) -> mx.array:
        return self.text_projection(self.text(mx.array([list(ids)], mx.int32)))

    def embed_tags(self, ids: Sequence[int]) -> mx.array:
        return self.codes(mx.array([list(ids)], mx.int32))

    def embed_frames(self, frames: mx.array) -> mx.array:
        """(1, time, books) to (1, time, width)."""
        return self.codes(frames + self._starts).sum(axis=2)


class Sampler:
    """One utterance's `dual.Rules`. Frame n is heard with position n of `script`, or else with its last."""

    def __init__(self, talker: Talker, script: mx.array, options: Mapping[str, Any]) -> None:
        self.talker, self.script, self.options = talker, script, options
        self.books = len(talker.starts)
        self.choices = mx.arange(talker.end + 1)
        self.seen = mx.zeros(self.choices.shape, mx.bool_)

    @property
    def later_settings(self) -> Hashable:
        return tuple(self._option(name, 1) for name in ("temperature", "top_k", "top_p"))

    def first_code(self, hidden: mx.array, step: int, key: mx.array) -> tuple[mx.array, mx.array]:
        code = self.pick(0, self.talker.heads[0](hidden), key, step)
        self.seen = self.seen | (self.choices == code)
        return mx.minimum(code, self.talker.end - 1), code == self.talker.end

    def small_start(self, hidden: mx.array) -> mx.array:
        return self.talker.narrow(hidden) if self.talker.narrow else hidden

    def small_input(self, book: int, code: mx.array) -> mx.array:
        return self.small_start(self.talker.codes(code + self.talker.starts[book]))

    def later_code(self, book: int, hidden: mx.array, key: mx.array) -> mx.array:
        return self.pick(book, self.talker.heads[book](hidden), key)

    def large_input(self, frame: mx.array, step: int) -> mx.array:
        return self.talker.embed_frames(frame) + self.script[:, min(step, self.script.shape[1] - 1)]

    def pick(self, book: int, logits: mx.array, key: mx.array, step: int = 0) -> mx.array:
        return choose(self.scores(book, logits, step), 1 if self._option("temperature", book) else 0, key)

    def scores(self, book: int, logits: mx.array, step: int) -> mx.array:
        """The logits after every filter, in transformers' order."""
        if book == 0:
            logits = penalize(logits, self.seen, self.options["repetition_penalty"])
            if step < _MIN_FRAMES:
                logits = mx.where(self.choices == self.talker.end, -mx.inf, logits)
        if not (temperature := self._option("temperature", book)):
            return logits
        logits = keep_top_k(logits / max(temperature, 1e-6), self._option("top_k", book))
        return keep_top_p(logits, self._option("top_p", book))

    def _option(self, name: str, book: int) -> Any:
        return self.options[f"subtalker_{name}" if book else name]
