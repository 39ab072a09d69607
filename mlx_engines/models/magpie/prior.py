"""The attention prior: a window that follows the decoder through the text, and never goes back.

Its state stays on the device, so that a step can be queued before the last one has been read.
"""

import math
from dataclasses import dataclass

import mlx.core as mx

from mlx_engines.nn.compiling import Traces

# NeMo 3.0.0's two numbers of steps on one token. An archive's `attention_sink_threshold` replaces both.
_ADVANCE = 8  # the window moves on by force
_SUPPRESS = 10  # that token and all before it fall to the floor for good
_TAIL = 3  # on reaching this many tokens from the end, the window jumps to the last
_SHORT = 5  # a text of at most this many tokens has no window
_TINY = 2.0**-126  # the least normal float32, which keeps a floor of zero finite


@dataclass(frozen=True, kw_only=True)
class Window:
    """The rule by which the prior moves. The text's length is an argument, so that all texts share its kernels."""

    log_floor: float
    lookahead: int
    advance: int
    suppress: int
    is_bounded: bool

    def moved(
        self, alignment: mx.array, last: mx.array, position: mx.array, visits: mx.array, sink: mx.array
    ) -> tuple[mx.array, mx.array, mx.array, mx.array]:
        """The next position, visits, sink and bias."""
        index = mx.arange(alignment.size)
        start = position + (visits >= self.advance)
        end = mx.minimum(start + self.lookahead, last + (1 - _TAIL))
        best = mx.argmax(mx.where((index >= start) & (index < end), alignment, -1)).astype(mx.int32)
        before, position = position, mx.where(start < end, best, last)
        visits = mx.where(position == before, visits + 1, 1)
        sink = mx.where(visits >= self.suppress, position, sink)
        inside = index > sink
        if self.is_bounded:
            inside = inside & (index >= mx.maximum(position - 1, 1)) & (index <= position + self.lookahead)
        # With every token suppressed the prior is flat, and zeros say so without rounding the scores.
        return position, visits, sink, mx.where(inside | (sink == last), 0.0, self.log_floor)


class Prior:
    def __init__(
        self, tokens: int, floor: float, lookahead: int, sink_threshold: int | None, traces: Traces | None = None
    ) -> None:
        self.window = window = Window(
            log_floor=math.log(floor + _TINY),
            lookahead=lookahead,
            advance=sink_threshold or _ADVANCE,
            suppress=sink_threshold or _SUPPRESS,
            is_bounded=tokens > _SHORT,
        )
        self._moved = window.moved if traces is None else traces.get(window, window.moved)
        self._last = mx.array(tokens - 1)
        self._sink = mx.array(-1)  # the last suppressed token
        self.position, self.visits = mx.array(1), mx.array(0)
        self.bias = self.flat = mx.zeros(tokens)  # the logarithm of each token's weight

    @property
    def at_end(self) -> mx.array:
        return mx.equal(self.position, self._last)

    def tokens_before(self, position: int) -> int:
        """How many have been spoken. The window jumps over the last few, which may not have been."""
        return max(0, min(position, self.flat.size - _TAIL))

    def follow(self, alignment: mx.array) -> None:
        """Moves to the most attended token in reach."""
        self.position, self.visits, self._sink, self.bias = self._moved(
            alignment, self._last, self.position, self.visits, self._sink
        )
