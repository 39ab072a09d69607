"""Audio from any source at 16 kHz, read as it is needed."""

import os
import threading
from collections.abc import Iterable, Iterator

import numpy as np

from mlx_engines.audio.chunks import checked_samples, chunks_of
from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.audio.reader import Source, read_blocks, resample_blocks
from mlx_engines.errors import InputError, SpeechError
from mlx_engines.models.whisper.tokens import RATE, WINDOW

Input = Audio | Iterable[Audio] | Source


class Tape:
    """Holds little more than a window."""

    def __init__(self, audio: Input, max_seconds: float | None, cancel: threading.Event | None) -> None:
        self.position = 0
        self.duration = 0.0  # of what has been read, in seconds
        self._cancel = cancel
        self._held: Samples = np.zeros(0, np.float32)
        self._blocks = resample_blocks(self._read(audio, max_seconds), RATE)

    def _read(self, audio: Input, max_seconds: float | None) -> Iterator[Audio]:
        count = 0
        for block in _blocks_of(audio, max_seconds):
            count += len(block.samples)
            self.duration = count / block.sample_rate
            if max_seconds is not None and self.duration > max_seconds:
                raise InputError(f"the audio is longer than the limit of {max_seconds:g} s; cut it shorter")
            yield block

    def ahead(self) -> Samples:
        """More than a window, unless the audio ends first."""
        self.check_cancelled()
        pieces, count = [self._held], len(self._held)
        while count <= WINDOW and (block := next(self._blocks, None)):
            pieces.append(block.samples)
            count += len(block.samples)
        self._held = np.concatenate(pieces)
        return self._held

    def whole(self) -> Samples:
        """All that is left, for work that needs more than a window at once."""
        return np.concatenate([self._held, *(block.samples for block in self._blocks)])

    def advance(self, count: int) -> None:
        self.position += count
        self._held = self._held[count:]

    def check_cancelled(self) -> None:
        if self._cancel is not None and self._cancel.is_set():
            raise SpeechError("the transcription was cancelled")

    def close(self) -> None:
        self._blocks.close()


def _blocks_of(audio: Input, max_seconds: float | None) -> Iterator[Audio]:
    if isinstance(audio, str | os.PathLike) or hasattr(audio, "read"):
        yield from read_blocks(audio, max_seconds=max_seconds)  # type: ignore[arg-type]
        return
    if isinstance(audio, bytes | bytearray) or not isinstance(audio, Audio | Iterable):
        raise InputError(f"audio must be a path, a binary file or Audio, not {type(audio).__name__}")
    rate = None
    with chunks_of(audio) as clips:  # type: ignore[arg-type]
        for clip in clips:
            samples, rate = checked_samples(clip, rate), clip.sample_rate
            yield from (Audio(samples[start : start + rate], rate) for start in range(0, len(samples), rate))
