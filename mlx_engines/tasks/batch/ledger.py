"""What each file in a batch's folder was made from, so that a row that has changed is spoken again."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from mlx_engines.audio.clip import Audio
from mlx_engines.errors import OutputError
from mlx_engines.synthesis.request import path_options
from mlx_engines.synthesis.tts import TTS
from mlx_engines.tasks.batch.rows import Row


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / ".speech-batch"
        self._made: dict[str, tuple[str, str]] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(ValueError, TypeError):  # a kill may have cut the line short
                file, source, content = json.loads(line)
                self._made[file] = source, content

    def is_finished(self, file: str, source: str) -> bool:
        """A file that someone else made or edited counts as finished, so that it is never lost."""
        path = self._folder / file
        if not path.is_file():
            return False
        made_from, content = self._made.get(file, (source, ""))
        return made_from == source or content != _digest(path)

    def record(self, file: str, source: str) -> None:
        try:
            with self._path.open("a") as lines:
                lines.write("\n" + json.dumps([file, source, _digest(self._folder / file)]))
        except OSError as error:
            raise OutputError(
                f"cannot write {self._path}: {error.strerror}; free some space and run it again"
            ) from error


def sources(tts: TTS) -> Callable[[Row], str]:
    """A digest of what a row is made from: the model, the text, the options and the files that they name."""
    model, paths, of_file = tts._bundle.manifest.to_json(), path_options(), cache(_digest)

    def content(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(content, value))
        if isinstance(value, Audio):
            return hashlib.sha256(value.samples.tobytes()).hexdigest()
        with suppress(TypeError, ValueError, OSError, RuntimeError):  # speaking the row will say what is wrong with it
            if (path := Path(value).expanduser()).is_file():
                return of_file(path)
        return value

    def source(row: Row) -> str:
        options = {name: content(value) if name in paths else value for name, value in row.options.items()}
        described = json.dumps([row.text, sorted(options.items())], default=lambda value: type(value).__name__)
        return hashlib.sha256(model + described.encode()).hexdigest()[:32]

    return source


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
