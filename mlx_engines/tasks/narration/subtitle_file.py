"""Subtitles as SRT or WebVTT, written as they come."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mlx_engines.audio.destination import open_destination
from mlx_engines.audio.words import Word
from mlx_engines.errors import InputError
from mlx_engines.loading.resolve import PathLike
from mlx_engines.transcription.subtitles import FORMATS, Cue, Subtitles

if TYPE_CHECKING:
    from mlx_engines.transcription.cues import CueLimits


@contextmanager
def subtitle_file(path: PathLike, limits: "CueLimits | None") -> Iterator[Callable[[Cue, Sequence[Word]], None]]:
    from mlx_engines.transcription.cues import cut_cue

    format = Path(path).suffix.lower()[1:]
    if format not in FORMATS:
        raise InputError(f"cannot tell the subtitle format of {os.fspath(path)!r}; end the name in .srt or .vtt")
    subtitles = Subtitles(format)
    with open_destination(path) as file:

        def write(whole: Cue, words: Sequence[Word]) -> None:
            for cue in cut_cue(whole, words, limits) if limits else [whole]:
                file.write(file.size, subtitles.cue(cue.start, cue.end, cue.text).encode())

        file.write(0, subtitles.header.encode())
        yield write
