"""Sampling speech tokens from T3."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import mlx.core as mx

from mlx_engines.generation.sampling import choose, keep_min_p, keep_top_k, keep_top_p, penalize
from mlx_engines.models.chatterbox.alignment import HEADS, AlignmentGuard
from mlx_engines.models.chatterbox.t3 import START, STOP, T3


class Decoding:
    """One segment's state. `step` only builds a graph; `tokens` keeps the device one step ahead of its reader."""

    def __init__(
        self, t3: T3, voice: mx.array, ids: Sequence[int], options: Mapping[str, Any], variant: str, key: mx.array
    ) -> None:
        self.t3, self.options, self.key, self.turbo = t3, options, key, variant == "turbo"
        self.guidance = options.get("cfg_weight", 0)
        self.inputs = t3.prefix(voice, ids, self.guidance > 0)
        self.text = slice(voice.shape[1], voice.shape[1] + len(ids))
        self.guard = AlignmentGuard(len(ids)) if variant == "multilingual" else None
        self.caches = t3.backbone.new_caches()
        self.vocabulary = mx.arange(t3.speech.tokens.rows)
        self.token, self.seen, self.count = mx.array([START], mx.int32), self.vocabulary == START, 0
        self.outcome = "limit"  # or "stop", or "stuck" when the guard ended it before the text's end

    def tokens(self, limit: int) -> Iterator[int]:
        """Up to `limit` tokens, without the stop."""
        ahead = self._queue()
        for index in itertools.count():
            token, cut_short = ahead
            if index + 1 < limit:
                ahead = self._queue()
            if (value := int(token.item())) == STOP and (index or not self.turbo):  # type: ignore[arg-type]
                self.outcome = "stuck" if cut_short is not None and cut_short.item() else "stop"
                return
            yield value
            if index + 1 == limit:
                return

    def step(self) -> mx.array:
        layer_inputs: list[mx.array] = []
        logits = self.t3.head(self.t3.backbone(self.inputs, self.caches, inputs=layer_inputs)[:, -1])
        if self.guidance > 0:
            logits = logits[:1] + self.guidance * (logits[:1] - logits[1:])
        if self.guard:
            looks = [
                self.t3.backbone.attention_of(layer, head, layer_inputs[layer][:, -1:], self.caches[layer])[0, 0]
                for layer, head in HEADS
            ]
            logits = self.guard(logits, mx.stack(looks).mean(axis=0)[self.text], self.token[0])
        self.key, key = mx.random.split(self.key)
        self.token = choose(self._filter(logits), 1.0 if self.options["temperature"] else 0.0, key)
        chosen = self.vocabulary == self.token
        self.seen = chosen if self.turbo and not self.count else self.seen | chosen  # Turbo forgets its start
        self.count += 1
        self.inputs = mx.repeat(self.t3.speech(self.token[None], self.count), self.inputs.shape[0], axis=0)
        return self.token

    def _queue(self) -> tuple[mx.array, mx.array | None]:
        token = self.step()
        mx.async_eval(token, self.seen, self.key, self.guard.state if self.guard else [])
        return token, self.guard.cut_short if self.guard else None

    def _filter(self, logits: mx.array) -> mx.array:
        """In upstream's order: Turbo penalises last, and the others first."""
        options = self.options
        if not self.turbo:
            logits = penalize(logits, self.seen, options["repetition_penalty"])
        logits = logits / max(options["temperature"] or 1, 1e-6)
        logits = keep_top_p(keep_min_p(keep_top_k(logits, options["top_k"]), options["min_p"]), options["top_p"])
        return penalize(logits, self.seen, options["repetition_penalty"]) if self.turbo else logits
