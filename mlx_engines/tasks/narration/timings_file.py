"""Word timings as JSON, written as they come."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict

from mlx_engines.audio.destination import open_destination
from mlx_engines.audio.words import Word
from mlx_engines.loading.resolve import PathLike

_OPENING = b'{"words": ['


@contextmanager
def timings_file(path: PathLike) -> Iterator[Callable[[Sequence[Word]], None]]:
    with open_destination(path) as file:

        def write(words: Sequence[Word]) -> None:
            for word in words:
                separator = "\n" if file.size == len(_OPENING) else ",\n"
                times = {"start": round(word.start, 3), "end": round(word.end, 3)}
                entry = json.dumps(asdict(word) | times, ensure_ascii=False)
                # Half of a surrogate pair becomes JSON's own escape for it.
                file.write(file.size, (separator + entry).encode(errors="backslashreplace"))

        file.write(0, _OPENING)
        yield write
        file.write(file.size, b"\n]}\n")
