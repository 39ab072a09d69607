"""Audio to a file or a stream, written as it is produced."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Self

from mlx_engines.audio.chunks import checked_samples, chunks_of
from mlx_engines.audio.clip import Audio, Target
from mlx_engines.audio.destination import Destination, is_special, open_destination
from mlx_engines.audio.encoders import FORMATS, MP4_FORMATS, Encoder, check_available, open_encoder
from mlx_engines.audio.tags import Tags
from mlx_engines.errors import InputError, OutputError

# Bounds memory, and the stack: libvorbis allocates there in proportion to one write.
_BLOCK = 16384


class AudioWriter:
    """A context manager that takes chunks. A file appears when the block ends well, and not otherwise.

    The format is checked on construction and the target on entry; the first chunk sets the sample rate.
    A format takes as much of `tags` as it has room for.
    """

    def __init__(self, target: Target, format: str | None = None, *, tags: Tags | None = None) -> None:
        self.format = choose_format(target, format)
        check_available(self.format)
        self._target, self._tags = target, tags
        self._chapters: dict[int, str] = {}  # by their first sample
        self._length = 0
        self._cleanup = ExitStack()
        self._destination: Destination | None = None
        self._encoder: Encoder | None = None
        self._rate: int | None = None
        self._intact = True

    def __enter__(self) -> Self:
        self._encoder, self._rate, self._intact = None, None, True
        self._chapters, self._length = {}, 0
        with ExitStack() as cleanup:
            destination = cleanup.enter_context(open_destination(self._target))
            if self.format in MP4_FORMATS and not destination.seekable:
                raise OutputError(f"{self.format} cannot be written to a pipe; name a file, or use aac")
            self._destination, self._cleanup = destination, cleanup.pop_all()
        return self

    def start_chapter(self, title: str) -> None:
        """It starts with the next chunk, and the first one with the file. Only m4a and m4b record chapters."""
        self._usable_destination()
        self._chapters[self._length if self._chapters else 0] = title

    def write(self, chunk: Audio) -> None:
        destination = self._usable_destination()
        # Stays false if anything below fails, so that a caught error cannot leave a file with a hole in it.
        self._intact = False
        samples = checked_samples(chunk, self._rate)
        self._rate = int(chunk.sample_rate)
        for start in range(0, len(samples), _BLOCK):
            if self._encoder is None:
                self._encoder = open_encoder(self.format, destination, self._rate, self._tags)
                self._cleanup.callback(self._encoder.close)
            self._encoder.encode(samples[start : start + _BLOCK])
        destination.flush()
        self._length += len(samples)
        self._intact = True

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if kind is None:
                with self._cleanup:
                    self._finish()
            else:
                self._cleanup.__exit__(kind, error, traceback)
        finally:
            self._destination = None

    def _finish(self) -> None:
        destination = self._usable_destination()
        if self._encoder is None or self._rate is None:
            raise InputError("there is no audio to save; give at least one sample")
        self._encoder.chapters = [(at / self._rate, title) for at, title in self._chapters.items() if at < self._length]
        self._encoder.finish()
        destination.flush()

    def _usable_destination(self) -> Destination:
        if self._destination is None:
            raise OutputError("the writer is not open; use it in a `with` block")
        if not self._intact:
            raise OutputError("an earlier write failed, so the audio is incomplete; start again with a new writer")
        return self._destination


def save(audio: Audio | Iterable[Audio], target: Target, *, format: str | None = None) -> None:
    """Write a clip, or a stream of chunks as they come."""
    with chunks_of(audio) as chunks, AudioWriter(target, format) as writer:
        for chunk in chunks:
            writer.write(chunk)


def choose_format(target: Target, format: str | None) -> str:
    choices = ", ".join(FORMATS)
    if format is not None:
        if format.lower() not in FORMATS:
            raise InputError(f"unknown audio format {format!r}; choose one of {choices}")
        return format.lower()
    is_path = isinstance(target, str | os.PathLike)
    name = os.fspath(target) if isinstance(target, str | os.PathLike) else str(getattr(target, "name", ""))
    extension = Path(name).suffix[1:].lower()
    if extension in FORMATS:
        return extension
    if not is_path or is_special(name):
        return "wav"
    raise InputError(f"cannot tell the audio format of {name!r}; end the name in one of {choices}, or give the format")
