"""Finished lines, kept beside the output so that a killed narration can go on.

`samples` holds their float32 audio. `lines` has the settings, then a record for each line, written after its audio.
"""

import base64
import fcntl
import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from mlx_engines.audio.clip import Samples
from mlx_engines.errors import InputError, OutputError
from mlx_engines.tasks.narration.folders import reported

# About a minute of speech. Less is not worth a leftover folder, or a refusal to start again.
WORTH_KEEPING = 5_000_000


class Journal:
    def __init__(self, folder: Path, lines: BinaryIO, samples: BinaryIO) -> None:
        self.folder = folder
        self.settings: dict[str, Any] | None = _read_record(lines)  # those of the run that was cut short
        self.is_inherited = self.settings is not None  # until this run starts afresh
        self._lines, self._samples = lines, samples
        self._replaying = self.settings is not None

    @property
    def is_worth_keeping(self) -> bool:
        return (self.folder / "samples").stat().st_size >= WORTH_KEEPING

    def begin(self, settings: dict[str, Any], resume: bool) -> None:
        if resume and self.settings is not None:
            if changed := [name for name, value in settings.items() if self.settings.get(name) != value]:
                raise InputError(
                    f"the unfinished narration had another {', '.join(changed)}; "
                    f"resume with the same options, or delete {self.folder} to start again"
                )
            return
        self.is_inherited = False
        self._stop_replaying(0, 0)
        self._write(self._lines, json.dumps(settings).encode() + b"\n")

    def recall(self, key: str) -> tuple[Samples, dict[str, Any]] | None:
        """The next line as it was recorded. From the first that differs or is damaged, all are forgotten."""
        if not self._replaying:
            return None
        places = self._lines.tell(), self._samples.tell()
        with suppress(KeyError, TypeError):
            record = _read_record(self._lines) or {}
            if record["key"] == key and zlib.crc32(data := self._samples.read(record["bytes"])) == record["crc"]:
                return np.frombuffer(data, "<f4"), record["notes"]
        self._stop_replaying(*places)
        return None

    def record(self, key: str, samples: Samples, notes: dict[str, Any]) -> None:
        data = samples.astype("<f4").tobytes()
        self._write(self._samples, data)
        record = {"key": key, "bytes": len(data), "crc": zlib.crc32(data), "notes": notes}
        self._write(self._lines, json.dumps(record).encode() + b"\n")

    def _stop_replaying(self, lines_at: int, samples_at: int) -> None:
        self._replaying = False
        for file, place in ((self._lines, lines_at), (self._samples, samples_at)):
            file.truncate(place)
            file.seek(place)

    def _write(self, file: BinaryIO, data: bytes) -> None:
        with reported(self.folder):
            file.write(data)
            file.flush()


def packed(array: NDArray[Any]) -> str:
    """An array as text, for a record's notes."""
    np.save(file := BytesIO(), array)
    return base64.b64encode(file.getvalue()).decode()


def unpacked(text: str) -> NDArray[Any]:
    array: NDArray[Any] = np.load(BytesIO(base64.b64decode(text)))
    return array


def journal_folder(output: Path) -> Path:
    return output.with_name(f"{output.name}.resume")


@contextmanager
def open_journal(output: Path, resume: bool) -> Iterator[Journal]:
    """The journal of an output file. It is deleted when the block ends well, or holds little and is this run's own."""
    folder = journal_folder(output)
    with ExitStack() as cleanup:
        with reported(folder):
            folder.mkdir(exist_ok=True)
            if {path.name for path in folder.iterdir()} - {"lines", "samples", ".DS_Store"}:
                raise OutputError(f"{folder} holds other files, and narration needs that name; move it away")
            lines, samples = (cleanup.enter_context(_opened(folder / name)) for name in ("lines", "samples"))
            try:
                fcntl.flock(lines, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise OutputError(f"another process is narrating to {output}; wait, or choose another") from error
            journal = Journal(folder, lines, samples)
        if journal.is_worth_keeping and not resume:
            raise InputError(f"{output} was left unfinished; add --resume to go on, or delete {folder} to start again")
        finished = False
        try:
            yield journal
            finished = True
        finally:
            if finished or not (journal.is_inherited or journal.is_worth_keeping):
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    path.touch()
    file = path.open("r+b")
    try:
        yield file
    finally:
        with suppress(OSError):  # a full disk has been reported already
            file.close()


def _read_record(file: BinaryIO) -> dict[str, Any] | None:
    line = file.readline()
    with suppress(ValueError):
        if line.endswith(b"\n") and isinstance(record := json.loads(line), dict):
            return record
    return None
