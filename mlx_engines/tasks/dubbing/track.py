"""Sounds laid at their places, in order, and given out a block at a time."""

from collections.abc import Iterator

import numpy as np

from mlx_engines.audio.clip import Audio, Samples

_FADE = 0.01  # seconds


class Track:
    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._position = 0  # samples that have been given out
        self._held: Samples = np.zeros(0, np.float32)  # what follows those

    @property
    def end(self) -> int:
        return self._position + len(self._held)

    def until(self, position: int) -> Iterator[Audio]:
        """All before that sample, with silence where nothing lies."""
        while (count := min(position - self._position, self._rate)) > 0:
            block, self._held = self._held[:count], self._held[count:]
            self._position += count
            yield Audio(np.pad(block, (0, count - len(block))), self._rate)

    def add(self, samples: Samples) -> None:
        """From the first sample that has not been given out. Two sounds together peak no higher than either."""
        shorter, longer = sorted((self._held, samples), key=len)
        self._held = longer.copy()
        if not (count := len(shorter)):
            return
        both, ceiling = shorter + longer[:count], max(np.abs(shorter).max(), np.abs(longer).max())
        if (peak := np.abs(both).max()) > ceiling:
            from_edge = np.minimum(np.arange(count), np.arange(count)[::-1])
            both *= np.interp(from_edge, [0, _FADE * self._rate], [1, ceiling / peak]).astype(np.float32)
        self._held[:count] = np.clip(both, -ceiling, ceiling)
