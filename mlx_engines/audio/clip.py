"""The audio value that synthesis returns."""

import os
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from mlx_engines.audio.words import Word

Samples = NDArray[np.float32]
Target = str | os.PathLike[str] | BinaryIO


@dataclass(frozen=True, eq=False)
class Audio:
    """Mono float32 samples: a whole utterance, or one chunk of a stream."""

    samples: Samples
    sample_rate: int
    words: tuple[Word, ...] = ()  # with `timings=True`: those that start in it, timed from the start of the utterance

    @property
    def duration(self) -> float:
        """Length in seconds."""
        return len(self.samples) / self.sample_rate

    def save(self, path: Target, *, format: str | None = None) -> None:
        """Write wav, flac, ogg, opus, mp3, pcm, aac, m4a or m4b, chosen by `format` or else by the extension."""
        from mlx_engines.audio.writer import save

        save(self, path, format=format)
