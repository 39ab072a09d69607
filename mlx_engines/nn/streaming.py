"""What a stream carries from chunk to chunk. Whole decoding is a stream of one, final, chunk."""

from collections.abc import Callable, Iterable, Iterator

import mlx.core as mx

Zeros = tuple[int, int]  # positions of padding, before and after


class Carry:
    """One utterance's convolution tails and waiting samples, by layer name. Arrays are (batch, time, channels)."""

    by_layer = False  # whether every convolution must go through `window`, and so keep a tail of its own

    def __init__(self, *, final: bool = False) -> None:
        self.final = final  # set before the last chunk, to flush every look-ahead
        self.held: dict[str, mx.array] = {}
        self._skipped: dict[str, int] = {}

    def window(self, name: str, x: mx.array, left: int, right: int) -> mx.array:
        """`x` after the context held back so far. The stream starts with `left` zeros and ends with `right`."""
        if left + right == 0:
            return x
        batch, _, channels = x.shape
        past = self.held.pop(name) if name in self.held else mx.zeros((batch, left, channels), x.dtype)
        if self.final:
            return mx.concatenate([past, x, mx.zeros((batch, right, channels), x.dtype)], axis=1)
        x = mx.concatenate([past, x], axis=1)
        self._hold(name, x, left + right)
        return x

    def context(self, name: str, x: mx.array, left: int, right: int) -> tuple[mx.array, Zeros]:
        """Like `window`, for a convolution. Where nothing is to be held, the zeros are left for it to supply."""
        if self.final and not self.by_layer and name not in self.held:
            return x, (left, right)
        return self.window(name, x, left, right), (0, 0)

    def overlap(
        self, name: str, layers: Callable[[mx.array, "Carry"], mx.array], x: mx.array, history: int, lookahead: int
    ) -> mx.array:
        """Streams a group of layers that keep the length by overlap-save: only the group's input is held.

        The inner layers compute a few positions twice, which costs less than a copy of the chunk for each of them.
        """
        span = history + lookahead
        if self.by_layer or not span:
            return layers(x, self)
        past = self.held.pop(name, x[:, :0])
        if held := past.shape[1]:
            x = mx.concatenate([past, x], axis=1)
        if not self.final:
            self._hold(name, x, span)
        first = held < span
        y = layers(x, Stretch(first=first, final=self.final))
        return y[:, held - lookahead :] if first and held > lookahead else y

    def trim(self, x: mx.array, history: int, lookahead: int) -> mx.array:
        """For a branch beside layers of that reach, before `align`. Only in a `Stretch` do those shorten theirs."""
        return x

    def align(self, name: str, *branches: mx.array) -> list[mx.array]:
        """Cuts parallel branches to the one that lags most; what the others are ahead waits for the next chunk."""
        keys = [f"{name}.branch{index}" for index in range(len(branches))]
        joined = [
            mx.concatenate([self.held.pop(key), x], axis=1) if key in self.held else x
            for key, x in zip(keys, branches, strict=True)
        ]
        ready = min(x.shape[1] for x in joined)
        for key, x in zip(keys, joined, strict=True):
            if x.shape[1] > ready:
                self._hold(key, x, x.shape[1] - ready)
        return [x[:, :ready] if x.shape[1] > ready else x for x in joined]

    def skip(self, name: str, x: mx.array, count: int) -> mx.array:
        """Drops the stream's first `count` positions, in however many chunks they come."""
        done = self._skipped.get(name, 0)
        if done == count:
            return x
        self._skipped[name] = min(count, done + x.shape[1])
        return x[:, count - done :]

    def _hold(self, name: str, x: mx.array, count: int) -> None:
        # A bare slice keeps the whole chunk alive, so a small part of one is copied. `mx.contiguous` cannot be traced.
        self.held[name] = x[:, -count:] if 2 * count >= x.shape[1] else x[:, -count:] * 1


class Stretch(Carry):
    """A piece of a stream that has its context with it, so nothing is held.

    Layers pad it at the stream's own ends. At any other end they shorten it by their reach.
    """

    def __init__(self, *, first: bool, final: bool) -> None:
        super().__init__(final=final)
        self.first = first

    def window(self, name: str, x: mx.array, left: int, right: int) -> mx.array:
        return with_zeros(*self.context(name, x, left, right))

    def context(self, name: str, x: mx.array, left: int, right: int) -> tuple[mx.array, Zeros]:
        return x, (left if self.first else 0, right if self.final else 0)

    def trim(self, x: mx.array, history: int, lookahead: int) -> mx.array:
        start, spare = 0 if self.first else history, 0 if self.final else lookahead
        return x[:, start : max(start, x.shape[1] - spare)] if start or spare else x


def with_zeros(x: mx.array, zeros: Zeros) -> mx.array:
    before, after = ([mx.zeros((len(x), count, x.shape[2]), x.dtype)] if count else [] for count in zeros)
    return mx.concatenate([*before, x, *after], axis=1)


def chunk_spans(total: int, sizes: Iterable[int]) -> Iterator[tuple[slice, bool]]:
    """Slices of `total` frames in the given sizes, each with whether it is the last."""
    start = 0
    for size in sizes:
        final = start + size >= total
        yield slice(start, start + size), final
        if final:
            return
        start += size
