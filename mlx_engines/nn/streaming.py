"""What a stream carries from chunk to chunk. Whole decoding is a stream of one, final, chunk."""

from collections.abc import Iterable, Iterator

import mlx.core as mx


class Carry:
    """One utterance's convolution tails and waiting samples, by layer name. Arrays are (batch, time, channels)."""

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
        self._hold(name, x[:, -(left + right) :])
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
                self._hold(key, x[:, ready:])
        return [x[:, :ready] if x.shape[1] > ready else x for x in joined]

    def skip(self, name: str, x: mx.array, count: int) -> mx.array:
        """Drops the stream's first `count` positions, in however many chunks they come."""
        done = self._skipped.get(name, 0)
        if done == count:
            return x
        self._skipped[name] = min(count, done + x.shape[1])
        return x[:, count - done :]

    def _hold(self, name: str, x: mx.array) -> None:
        # A copy, as a bare slice would keep the whole chunk alive. `mx.contiguous` cannot be traced.
        self.held[name] = x * 1


def chunk_spans(total: int, sizes: Iterable[int]) -> Iterator[tuple[slice, bool]]:
    """Slices of `total` frames in the given sizes, each with whether it is the last."""
    start = 0
    for size in sizes:
        final = start + size >= total
        yield slice(start, start + size), final
        if final:
            return
        start += size
