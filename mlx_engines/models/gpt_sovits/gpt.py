"""The GPT stage: phones, and a reference's semantic tokens, to new semantic tokens at 25 a second."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import mlx.core as mx
import numpy as np

from mlx_engines.generation.sampling import choose, keep_top_k, keep_within_p, penalize
from mlx_engines.nn.attention import Cache, new_cache
from mlx_engines.nn.layers import Embedding, Linear
from mlx_engines.nn.post_norm import PostNormBlock
from mlx_engines.nn.timescales import timescales
from mlx_engines.nn.weights import Weights
from mlx_engines.runtime import stages

POSITIONS = 4000  # of phones, and of semantic tokens
_FEWEST_TOKENS = 11


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_k: int = 15
    top_p: float = 1.0
    repetition_penalty: float = 1.35

    def filter(self, logits: mx.array, seen: mx.array) -> mx.array:
        return keep_top_k(keep_within_p(penalize(logits, seen, self.repetition_penalty), self.top_p), self.top_k)


class Gpt:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.phones, self.tokens = Embedding(weights / "phones"), Embedding(weights / "tokens")
        self.end = self.tokens.rows - 1
        width, self.feature_width = weights.shape("features.weight")
        self.features = Linear(weights / "features")
        self.phone_gain, self.token_gain = weights.array("phone_gain"), weights.array("token_gain")
        angles = np.arange(POSITIONS, dtype=np.float32)[:, None] * timescales(width // 2, width // 2)
        self.positions = mx.array(np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(POSITIONS, width))
        self.blocks = [
            PostNormBlock(block, config["heads"], 1e-5, _relu, stepwise=True) for block in weights / "blocks"
        ]
        self.head = Linear(weights / "head")

    def begin(self, phones: mx.array, features: mx.array, prompt: mx.array, caches: Sequence[Cache]) -> mx.array:
        """The first logits. Phones attend to all phones, and the prompt's tokens to those and to earlier tokens."""
        text = self.phones(phones) + self.features(features) + self.phone_gain * self.positions[: phones.size]
        x = mx.concatenate([text, self._embed(prompt, 0)]) if prompt.size else text
        place = mx.arange(x.shape[0])
        return self._logits(x, caches, (place < phones.size) | (place <= place[:, None]))

    def step(self, token: mx.array, position: int, caches: Sequence[Cache]) -> mx.array:
        return self._logits(self._embed(token[None], position), caches, None)

    def generate(
        self, phones: mx.array, features: mx.array, prompt: mx.array, sampling: Sampling, key: mx.array
    ) -> Iterator[int]:
        """Tokens until the model ends the speech. The caller sets a limit, within `POSITIONS`."""
        caches = [new_cache() for _ in self.blocks]
        vocabulary = mx.arange(self.tokens.rows)
        seen = (vocabulary == prompt[:, None]).any(axis=0)
        logits = self.begin(phones, features, prompt, caches)
        stages.ended("prompt", logits)
        waiting = None
        for index in count():
            if index < _FEWEST_TOKENS:
                logits = mx.where(vocabulary == self.end, -mx.inf, logits)
            logits = sampling.filter(logits, seen)
            key, now = mx.random.split(key)
            # The speech ends when that is the likeliest token, whichever is drawn.
            token = mx.where(logits.argmax() == self.end, self.end, choose(logits, sampling.temperature, now))
            seen = seen | (vocabulary == token)
            mx.async_eval(token, seen, key)
            # The token before is read only now, so that the device never idles.
            if waiting is not None:
                if (ready := int(waiting)) == self.end:
                    return
                yield ready
            waiting, logits = token, self.step(token, prompt.size + index, caches)

    def _embed(self, tokens: mx.array, start: int) -> mx.array:
        return self.tokens(tokens) + self.token_gain * self.positions[start : start + tokens.size]

    def _logits(self, x: mx.array, caches: Sequence[Cache], mask: mx.array | None) -> mx.array:
        x = x[None]
        for block, cache in zip(self.blocks, caches, strict=True):
            x = block(x, mask, cache)
        return self.head(x[:, -1])[0]


def _relu(x: mx.array) -> mx.array:
    return mx.maximum(x, 0)
