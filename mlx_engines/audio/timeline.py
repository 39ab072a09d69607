"""Chunks laid end to end."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.words import shifted


class Timeline:
    """Takes chunks whose words are timed from their own start, and times those from the start of the first."""

    def __init__(self) -> None:
        self._samples = 0

    def place(self, chunk: Audio) -> Audio:
        start, self._samples = self._samples / chunk.sample_rate, self._samples + len(chunk.samples)
        return replace(chunk, words=shifted(chunk.words, start)) if chunk.words else chunk

    def placing(self, chunks: Generator[Audio, None, None]) -> Generator[Audio, None, None]:
        with closing(chunks):
            yield from map(self.place, chunks)
