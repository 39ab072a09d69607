"""Speaks the rows that are not finished, several at a time, and goes on past the bad ones."""

import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from mlx_engines.audio.overwriting import check_outputs
from mlx_engines.audio.writer import AudioWriter
from mlx_engines.errors import InputError, OutputError
from mlx_engines.loading.resolve import PathLike
from mlx_engines.options import Option
from mlx_engines.synthesis.request import CLONING
from mlx_engines.synthesis.speech_options import SpeechOptions
from mlx_engines.synthesis.tts import TTS
from mlx_engines.tasks.batch.ledger import Ledger, sources
from mlx_engines.tasks.batch.rows import BadRow, Row, rows_of
from mlx_engines.tasks.batch.table import read_table
from mlx_engines.tasks.narration.narrate import narrate
from mlx_engines.tasks.narration.progress import Estimate, Progress, weigh

_BATCH_SIZE = Option("batch_size", int, "the most rows to speak at once", 1, 64)


@dataclass
class Batch:
    """What `speak_batch` did."""

    written: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)  # finished before
    bad: list[BadRow] = field(default_factory=list)


def speak_batch(
    tts: TTS | Callable[[], TTS],
    table: PathLike,
    folder: PathLike,
    *,
    format: str = "wav",
    encoding: str | None = None,
    overwrite: bool = False,
    batch_size: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    **options: Any,
) -> Batch:
    """Write a file in `folder` for each row of a CSV or JSON Lines file. A bad row is reported, and the rest go on.

    Args:
        tts: A model, or a function that loads it once the table has been read.
        table: It has a column `text`, and may have `name`, `voice`, `language`, `options` and one for any option.
        folder: It is made if it is missing.
        format: For names that do not end in one.
        encoding: The table's. By default it is detected.
        overwrite: Whether to speak the finished rows too.
        batch_size: The most rows to speak at once. Default: the model's. A row with a seed runs alone.
        progress: Called after each row. An exception from it stops the batch, and finished files stay.
        **options: Those of `narrate`, for every row that does not give its own.
    """
    if "cancel" in options:
        raise InputError("a batch takes no cancel; to stop it, raise from progress")
    format = AudioWriter("", format).format
    size = None if batch_size is None else _BATCH_SIZE.parse(batch_size)
    listed = list(rows_of(read_table(table, encoding), Path(table).parent, format))
    if not listed:
        raise InputError(f"{os.fspath(table)} has no rows to speak")
    report = Batch(bad=[row for row in listed if isinstance(row, BadRow)])
    rows = [row for row in listed if isinstance(row, Row)]
    if not rows:
        return report
    folder = _made(Path(folder))
    model = tts if isinstance(tts, TTS) else tts()
    shared = {name: value for name, value in options.items() if value is not None}
    # A fault in the batch's own options is said once, unless they may be whole only with a row's voice.
    if not any(row.options.keys() & {"voice", "instruct", *CLONING} for row in rows):
        model.stream("", **{name: shared[name] for name in shared.keys() & SpeechOptions.__annotations__}).close()
    size = size or (1 if "seed" in shared else model.batch_size)
    ledger, source_of = Ledger(folder), sources(model)
    due = []
    for row in rows:
        row = replace(row, options=_merged(shared, row.options))
        source = source_of(row)
        if not overwrite and ledger.is_finished(row.file, source):
            report.skipped.append(folder / row.file)
        else:
            due.append((row, source))
    stop, lock = threading.Event(), threading.Lock()

    def speak(row: Row, source: str) -> float:
        path = folder / row.file
        if path.is_symlink() or (path.exists() and not path.is_file()):
            raise InputError(f"{path} is a link or a folder; move it away, or give the row another name")
        check_outputs([table], [path])
        together = 1 if "seed" in row.options else size
        spoken = narrate(model, row.text, path, batch_size=together, cancel=stop, **row.options)
        with lock:
            ledger.record(row.file, source)
        return spoken.duration

    estimate, seconds = Estimate(weigh(row.text for row, _ in due)), 0.0
    # Calls that give a batch size and no seed share one batch, so a thread for each place fills it.
    pool = ThreadPoolExecutor(size)
    try:
        started = {pool.submit(speak, row, source): row for row, source in due}
        for future in as_completed(started):
            row = started[future]
            try:
                seconds += future.result()
            except InputError as error:
                report.bad.append(BadRow(row.line, str(error)))
            if progress:
                progress(estimate.advance(row.text, seconds, recalled=False))
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    report.written = [folder / row.file for future, row in started.items() if future.exception() is None]
    report.bad.sort(key=attrgetter("line"))
    return report


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make the folder {folder}: {error.strerror}; choose another") from error
    return folder


def _merged(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """A row's voice replaces the batch's, whichever way either is given."""
    replaced = ("voice", *CLONING) if own.keys() & {"voice", "voice_sample"} else ()
    return {name: value for name, value in shared.items() if name not in replaced} | dict(own)
