"""The records of a CSV or JSON Lines file, as spreadsheets and people save them."""

import csv
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any

from mlx_engines.errors import InputError
from mlx_engines.synthesis.text_input import read_text

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_HEADER_WITHIN = 50  # lines
_ALIASES = {
    "prompt": "text",
    "file": "name",
    "filename": "name",
    "file_name": "name",
    "speaker": "voice",
    "lang": "language",
}


@dataclass(frozen=True)
class Record:
    line: int  # where it starts in the file
    cells: dict[str, Any] = field(default_factory=dict)  # by column, less the empty ones
    fault: str | None = None


def read_table(path: str | os.PathLike[str], encoding: str | None = None) -> Iterator[Record]:
    """Empty rows are left out, and one that cannot be read has a `fault`."""
    lines = StringIO("".join(read_text(path, encoding=encoding)), newline=None).readlines()
    if Path(path).suffix.lower() in (".jsonl", ".ndjson", ".json"):
        return (_json_record(number, line) for number, line in enumerate(lines, 1) if line.strip())
    return _csv_records(lines, os.fspath(path))


def column_name(heading: str) -> str:
    name = re.sub(r"[\s-]+", "_", heading.strip().casefold())
    return _ALIASES.get(name, name)


def _json_record(number: int, line: str) -> Record:
    try:
        content = json.loads(line)
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        return Record(number, fault='this is not a JSON object; write one on each line, such as {"text": "Hello."}')
    return _record(number, list(map(column_name, content)), list(content.values()))


def _csv_records(lines: list[str], name: str) -> Iterator[Record]:
    start, delimiter, header = _header(lines, name)
    width = max(place for place, column in enumerate(header, 1) if column)
    reader = csv.reader(islice(lines, start, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    while (first := start + reader.line_num + 1) <= len(lines):
        try:
            cells = next(reader)
        except csv.Error as error:
            last = start + reader.line_num
            where = f" up to line {last}" if last > first else ""
            yield Record(
                first, fault=f'cannot read the row{where} ({error}); close each quote, and write " in one as ""'
            )
            continue
        if any(map(str.strip, cells[width:])):
            yield Record(first, fault=f"the row has more cells than the header; put text with {delimiter!r} in quotes")
        elif any(map(str.strip, cells)) and (len(header) == 1 or list(map(column_name, cells)) != header):
            yield _record(first, header, cells)


def _header(lines: list[str], name: str) -> tuple[int, str, list[str]]:
    """The line after the header, its delimiter and its columns. What stands above it is a title."""
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            if "text" in (columns := list(map(column_name, cells))):
                # One column shows no delimiter, and a comma in its text may then be bare.
                return number, delimiter if len(columns) > 1 else _NO_DELIMITER, columns
    raise InputError(f"{name} has no column named text; begin it with a header such as name,text,voice")


def _record(line: int, columns: Sequence[str], values: Sequence[Any]) -> Record:
    cells: dict[str, Any] = {}
    for column, value in zip(columns, values, strict=False):
        value = value.strip() if isinstance(value, str) else value
        if not column or value is None or value == "":
            continue
        if column in cells:
            return Record(line, fault=f"two columns give the row's {column}; remove one")
        cells[column] = value
    return Record(line, cells)
