"""Fish Speech's sampler. Its nucleus leaves out the token that crosses `top_p`, and is cut before the temperature."""

from dataclasses import dataclass, replace

import mlx.core as mx

from mlx_engines.generation.sampling import choose, largest, split_keys

WINDOW = 10  # frames within which a semantic code counts as repeated


@dataclass(frozen=True)
class Sampler:
    temperature: float = 0.8
    top_p: float = 0.8
    top_k: int = 30

    def candidates(self, logits: mx.array) -> mx.array:
        """The logits, with all but the nucleus at minus infinity."""
        count = min(self.top_k or logits.shape[-1], logits.shape[-1])
        best = mx.sort(logits, axis=-1)[..., : -count - 1 : -1]
        within = mx.cumsum(mx.exp(best - mx.logsumexp(logits, axis=-1, keepdims=True)), axis=-1) <= self.top_p
        floor = mx.where(within | (self.top_p >= 1), best, best[..., :1]).min(axis=-1, keepdims=True)
        return mx.where(logits < floor, -mx.inf, logits)

    def draw(self, logits: mx.array, key: mx.array) -> mx.array:
        return choose(self.candidates(logits) if self.temperature else logits, self.temperature, key, largest(logits))

    def draw_semantic(self, logits: mx.array, recent: mx.array, key: mx.array) -> mx.array:
        """Repetition-aware: a code that is among the recent ones gives way to a second, freer draw."""
        keys = split_keys(key, 2)
        code = self.draw(logits, keys[:, 0])
        if not self.temperature:
            return code
        freer = replace(self, temperature=1.0, top_p=0.9).draw(logits, keys[:, 1])
        return mx.where(mx.equal(recent, code).any(), freer, code)
