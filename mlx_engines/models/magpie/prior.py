"""The attention prior: a window that follows the decoder through the text, and never goes back.

Its state stays on the device, so that a step can be queued before the last one has been read.
"""

import math

import mlx.core as mx

# NeMo 3.0.0's two numbers of steps on one token. An archive's `attention_sink_threshold` replaces both.
_ADVANCE = 8  # the window moves on by force
_SUPPRESS = 10  # that token and all before it fall to the floor for good
_TAIL = 3  # on reaching this many tokens from the end, the window jumps to the last
_SHORT = 5  # a text of at most this many tokens has no window
_TINY = 2.0**-126  # the least normal float32, which keeps a floor of zero finite


class Prior:
    def __init__(self, tokens: int, floor: float, lookahead: int, sink_threshold: int | None) -> None:
        self._tokens = tokens
        self._floor = math.log(floor + _TINY)
        self._lookahead = lookahead
        self._advance = sink_threshold or _ADVANCE
        self._suppress = sink_threshold or _SUPPRESS
        self._sink = mx.array(-1)  # the last suppressed token
        self._index = mx.arange(tokens)
        self.position, self.visits = mx.array(1), mx.array(0)
        self.bias = mx.zeros(tokens)  # the logarithm of each token's weight

    @property
    def at_end(self) -> mx.array:
        return mx.equal(self.position, self._tokens - 1)

    def follow(self, alignment: mx.array) -> None:
        """Moves to the most attended token in reach."""
        index = self._index
        start = self.position + (self.visits >= self._advance)
        end = mx.minimum(start + self._lookahead, self._tokens - _TAIL)
        best = mx.argmax(mx.where((index >= start) & (index < end), alignment, -1)).astype(mx.int32)
        position = mx.where(start < end, best, self._tokens - 1)
        self.position, self.visits = position, mx.where(position == self.position, self.visits + 1, 1)
        self._sink = mx.where(self.visits >= self._suppress, position, self._sink)
        inside = index > self._sink
        if self._tokens > _SHORT:
            inside = inside & (index >= mx.maximum(position - 1, 1)) & (index <= position + self._lookahead)
        # With every token suppressed the prior is flat, and zeros say so without rounding the scores.
        self.bias = mx.where(inside | (self._sink == self._tokens - 1), 0.0, self._floor)
