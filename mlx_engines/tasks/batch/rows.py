"""What each row asks for: a text, its options, and a file that stays in the folder."""

import json
import re
import shlex
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from mlx_engines.audio.encoders import FORMATS
from mlx_engines.errors import InputError
from mlx_engines.notices import warn
from mlx_engines.synthesis.request import path_options
from mlx_engines.synthesis.speech_options import SpeechOptions
from mlx_engines.tasks.batch.table import Record, column_name

_OPTIONS = SpeechOptions.__annotations__.keys() - {"cancel", "transcriber", "aligner", "timings", "batch_size"}
_WHOLE_JOB = ("engine", "model")  # ignored, these would give a row the wrong sound
_LONGEST_NAME = 255  # bytes, in APFS and ext4


@dataclass(frozen=True)
class Row:
    line: int
    file: str
    text: str
    options: dict[str, Any]


@dataclass(frozen=True)
class BadRow:
    line: int  # in the table's file
    reason: str


def rows_of(records: Iterable[Record], beside: Path, format: str) -> Iterator[Row | BadRow]:
    """A row without a name is numbered by its place. Its paths start from the folder `beside`."""
    taken: dict[str, int] = {}
    ignored: dict[str, None] = {}
    paths = path_options()
    for place, record in enumerate(records, 1):
        cells = dict(record.cells)
        try:
            if record.fault:
                raise InputError(record.fault)
            text, file = _text(cells.pop("text", None)), _file_name(cells.pop("name", f"{place:04}"), format)
            options = _listed_options(cells.pop("options", {}))
            if named := next((column for column in _WHOLE_JOB if column in cells), None):
                raise InputError(f"a row cannot choose its {named}; run a batch for each")
            options |= {name: cells.pop(name) for name in _OPTIONS & cells.keys()}
            # A Mac's disk tells names apart neither by case nor by how an accent is composed.
            if (first := taken.setdefault(unicodedata.normalize("NFD", file).casefold(), record.line)) != record.line:
                raise InputError(f"line {first} has the name {file!r:.80} too; give each row its own")
        except InputError as error:
            yield BadRow(record.line, str(error))
            continue
        ignored |= dict.fromkeys(cells)
        values = {
            name: _located(value, beside) if name in paths else _typed(name, value) for name, value in options.items()
        }
        yield Row(record.line, file, text, values)
    if ignored:
        warn(f"left out the columns that name no option: {', '.join(f'{name!r:.40}' for name in list(ignored)[:12])}")


def _text(cell: object) -> str:
    if cell is None:
        raise InputError("the row has no text")
    if isinstance(cell, bool) or not isinstance(cell, str | int | float):
        raise InputError(f"the text must be a string, not {cell!r:.40}")
    return str(cell)


def _file_name(cell: object, format: str) -> str:
    name = str(cell)
    if isinstance(cell, bool) or not isinstance(cell, str | int) or not name.strip("."):
        raise InputError(f"{cell!r:.40} cannot name a file")
    if any(char in "/\\" or unicodedata.category(char) in ("Cc", "Cs") for char in name):
        raise InputError(f"the name {name!r:.80} must stay in the folder; leave out slashes and control characters")
    if Path(name).suffix[1:].lower() not in FORMATS:
        name = f"{name}.{format}"
    if len(name.encode()) > _LONGEST_NAME:
        raise InputError(f"the name {name!r:.40}… is over {_LONGEST_NAME} bytes; shorten it")
    return name


def _listed_options(cell: Any) -> dict[str, Any]:
    """From an object, its JSON, or `speed=1.2 instruct="a calm voice"`."""
    try:
        if isinstance(cell, str):
            cell = (
                json.loads(cell) if cell[0] == "{" else [pair.rstrip(",;").split("=", 1) for pair in shlex.split(cell)]
            )
        options = {column_name(name): value for name, value in dict(cell).items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError("the options must be a JSON object, or pairs such as speed=1.2 seed=7") from None
    if unknown := sorted(options.keys() - _OPTIONS):
        raise InputError(f"{unknown[0]!r:.40} is not an option of a row; `speech engines` lists them")
    return options


def _located(value: Any, beside: Path) -> Any:
    if isinstance(value, list):
        return [_located(item, beside) for item in value]
    return beside / value if isinstance(value, str) and not value.startswith("~") else value


def _typed(name: str, value: Any) -> Any:
    """A number as a spreadsheet writes it: with a decimal comma, or a whole one with `.0`."""
    kind = SpeechOptions.__annotations__[name]
    if isinstance(value, str) and kind == float | None:
        return re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", value)
    if isinstance(value, str) and int in get_args(kind):
        return re.sub(r"^(\d+)[.,]00?$", r"\1", value)
    return value
