"""The attention prior: a window that follows the decoder through the text, and never goes back.

Its state stays on the device, so that a step can be queued before the last one has been read.
"""

import math

import mlx.core as mx

_PATIENCE = 8  # steps on one token, after which the window moves on by force
_RELEASE = 10  # steps at the end of the text, after which the prior is flat
_TAIL = 3  # on reaching this many tokens from the end, the window jumps to the last
_SHORT = 5  # a text of at most this many tokens has a flat prior
_TINY = 2.0**-126  # the least normal float32, which keeps a floor of zero finite


class Prior:
    def __init__(self, tokens: int, floor: float, lookahead: int) -> None:
        self._tokens, self._lookahead, self._floor = tokens, lookahead, math.log(floor + _TINY)
        self._index = mx.arange(tokens)
        self.position, self.visits = mx.array(1), mx.array(0)
        self.bias = mx.zeros(tokens)  # the logarithm of each token's weight

    @property
    def at_end(self) -> mx.array:
        return mx.equal(self.position, self._tokens - 1)

    def follow(self, alignment: mx.array) -> None:
        """Moves to the most attended token in reach."""
        index = self._index
        start = self.position + (self.visits >= _PATIENCE)
        end = mx.minimum(start + self._lookahead, self._tokens - _TAIL)
        best = mx.argmax(mx.where((index >= start) & (index < end), alignment, -1)).astype(mx.int32)
        position = mx.where(start < end, best, self._tokens - 1)
        self.position, self.visits = position, mx.where(position == self.position, self.visits + 1, 1)
        if self._tokens > _SHORT:
            inside = (index >= mx.maximum(position - 1, 1)) & (index <= position + self._lookahead)
            self.bias = mx.where(inside | (self.visits >= _RELEASE), 0.0, self._floor)
