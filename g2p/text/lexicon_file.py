"""The lines of a lexicon's file, as people type them and spreadsheets save them."""

import os
import warnings
from collections.abc import Iterator

import regex

from mlx_engines.errors import SpeechWarning
from mlx_engines.g2p.text.characters import TERMINAL_CODE
from mlx_engines.g2p.text.textfile import read_text

_COMMENT = regex.compile(r"^\s*#(?!\S+\s*=).*|(?<==.*\S)\s+#(?:\s.*)?$")
# A spreadsheet doubles the quotation marks inside a cell, and pads a row with empty cells.
_QUOTED = regex.compile(r"""[,;]*(?:"(?<text>(?:[^"]|"")*)"|[“„«](?<text>[^“”„«»]*)[”“»])[,;]*""")
_SINGLE_QUOTED = regex.compile(r"['‘](?<word>.+?)(?:['’] *= *['‘]| *= *+(?!['‘]))(?<reading>.+)['’][,;]*")
_EMPTY_ROW = regex.compile(r"[\s,;]*")
# A bullet, an item's number, a separator, or marks on both sides. `C++`, `.NET`, `'em` and `Yahoo!` have none of these.
_STRAY_MARKS = regex.compile(
    r"""(?:[\p{P}\p{S}--\p{Sc}]+|\d+[.)]) .*|["“„«,;].+|.*\w ?["”»,;:]|[\p{P}`<|].*\w.*[\p{P}`>|]""", regex.V1
)


def entries(path: str | os.PathLike[str]) -> Iterator[tuple[str, str, str]]:
    """Each line's word, its reading, and its place for messages. Either may be empty, if the line is malformed."""
    for number, line in enumerate(TERMINAL_CODE.sub("", "".join(read_text(path))).splitlines(), start=1):
        where = f"{os.fspath(path)}, line {number}"
        line = _unquoted(_COMMENT.sub("", _unquoted(line)))  # a comment may be inside the quotes or after them
        if _EMPTY_ROW.fullmatch(line):
            continue
        word, _, reading = (side.strip() for side in line.partition(" = " if " = " in line else "="))
        # An apostrophe is a quotation mark only if the line ends with one too: `'n' = and` is an entry for 'n'.
        if quoted := _SINGLE_QUOTED.fullmatch(line):
            word, reading = quoted["word"], quoted["reading"]
        if reading and word == _unquoted(word) and _STRAY_MARKS.fullmatch(word):
            _warn(f"{where}: {word!r} matches only text that has those marks; remove them, or put it in double quotes")
        if " = " in reading:
            _warn(f"{where}: all of {reading!r} is the reading of {word!r}; give each entry a line of its own")
        yield _unquoted(word), _unquoted(reading), where


def _unquoted(text: str) -> str:
    quoted = _QUOTED.fullmatch(text.strip())
    return quoted["text"].replace('""', '"').strip() if quoted else text.strip()


def _warn(message: str) -> None:
    warnings.warn(message, SpeechWarning, stacklevel=1)
