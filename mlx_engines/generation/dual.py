"""Dual-autoregressive generation: a large decoder runs once for a frame, and a small one once for each codebook."""

import itertools
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Protocol

import mlx.core as mx

from mlx_engines.nn.compiling import Traces
from mlx_engines.nn.decoder import Decoder
from mlx_engines.runtime import stages


class Rules(Protocol):
    """What an engine makes of the two decoders during one utterance. No method may wait for the device.

    A hidden state or an embedding is (1, 1, width), and a code is int32 (1, 1).
    """

    books: int

    @property
    def later_settings(self) -> Hashable:
        """All that `small_start`, `small_input` and `later_code` take from this utterance."""

    def first_code(self, hidden: mx.array, step: int, key: mx.array) -> tuple[mx.array, mx.array]:
        """Codebook 0, and whether speech has ended instead. The code must be safe to look up even then."""

    def small_start(self, hidden: mx.array) -> mx.array:
        """The small decoder's first input, from the large one's output."""

    def small_input(self, book: int, code: mx.array) -> mx.array:
        """Its input after that book's code has been chosen."""

    def later_code(self, book: int, hidden: mx.array, key: mx.array) -> mx.array:
        """Codebook 1 or a later one, from the small decoder's output."""

    def large_input(self, frame: mx.array, step: int) -> mx.array:
        """The large decoder's input after the frame, which is (1, 1, books)."""


def dual_frames(
    large: Callable[[mx.array], mx.array], small: Decoder, traces: Traces, x: mx.array, rules: Rules, key: mx.array
) -> Iterator[mx.array]:
    """Frames (books,) until the model stops, for `decode_frames`. `x` is the rest of the prompt.

    `large` continues from the utterance's caches. The one wait in a frame is for its stop flag, and meanwhile the
    device has the small decoder's steps queued.
    """
    complete = traces.get(rules.later_settings, partial(complete_frame, small, rules))
    for step in itertools.count():
        keys = mx.random.split(key, rules.books + 1)
        key = keys[-1]
        hidden = large(x)[:, -1:]
        if step == 0:
            stages.ended("prompt", hidden)
        code, stop = rules.first_code(hidden, step, keys[0])
        mx.async_eval(stop)
        frame = complete(hidden, code, keys)
        mx.async_eval(frame, key)
        if stop.item():
            return
        yield frame.reshape(-1)
        x = rules.large_input(frame, step)


def complete_frame(small: Decoder, rules: Rules, hidden: mx.array, first: mx.array, keys: mx.array) -> mx.array:
    """(1, 1, books), from codebook 0 and a key for each book."""
    caches = small.new_caches()
    for cache in caches:
        cache.step = rules.books  # type: ignore[attr-defined] # else each frame would clear 256 positions
    codes = [first]
    for book in range(1, rules.books):
        x = rules.small_input(book - 1, codes[-1])
        if book == 1:
            x = mx.concatenate([rules.small_start(hidden), x], axis=1)
        codes.append(rules.later_code(book, small(x, caches)[:, -1:], keys[book]))
    return mx.stack(codes, axis=-1)
