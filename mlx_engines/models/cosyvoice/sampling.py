"""VALL-E 2's repetition-aware sampling, on the device."""

from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.generation.sampling import choose, keep_top_k, keep_top_p, split_keys, token_ids
from mlx_engines.models.cosyvoice.config import Repeats


@dataclass(frozen=True, kw_only=True)
class Sampler:
    temperature: float
    top_k: int
    top_p: float
    repeats: Repeats
    barred: int | None  # a token that may not come yet

    def scaled(self, logits: mx.array) -> mx.array:
        logits = logits.astype(mx.float32) / max(self.temperature or 1, 1e-6)
        return logits if self.barred is None else mx.where(token_ids(logits) == self.barred, -mx.inf, logits)

    def nucleus(self, logits: mx.array) -> mx.array:
        """`top_p` is a share of the whole distribution, not of what `top_k` leaves."""
        return keep_top_k(keep_top_p(logits, self.top_p), self.top_k)

    def step(self, logits: mx.array, recent: mx.array, keys: mx.array) -> tuple[mx.array, mx.array, mx.array]:
        """From (rows, vocabulary) and each row's last tokens: their tokens, and their next `recent` and keys."""
        keys, logits, warmth = split_keys(keys, 3), self.scaled(logits), float(self.temperature > 0)
        first = choose(self.nucleus(logits), warmth, keys[:, 1])[:, None]
        second = choose(mx.where(token_ids(logits) == first, -mx.inf, logits), warmth, keys[:, 2])[:, None]
        is_repeated = mx.equal(recent, first).sum(axis=1, keepdims=True) >= self.repeats.most
        tokens = mx.where(is_repeated, second, first)
        return tokens, mx.concatenate([recent[:, 1:], tokens], axis=1), keys[:, 0]
