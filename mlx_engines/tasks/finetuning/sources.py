"""The clips that a folder, an LJSpeech `metadata.csv` or a GPT-SoVITS `.list` names, with their transcripts."""

import csv
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path, PurePosixPath

from mlx_engines.errors import InputError
from mlx_engines.notices import warn
from mlx_engines.synthesis.text_input import read_text
from mlx_engines.tasks.finetuning.report import LeftOut

_AUDIO = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aac", ".aif", ".aiff", ".caf", ".wma", ".webm", ".mp4")
_TRANSCRIPTS = (".txt", ".lab")
_TABLES = (".csv", ".tsv", ".list", ".txt")
_DELIMITERS = "|\t;,"
# The headings that XTTS's and Hugging Face's tables have, and their plain equivalents.
_HEADINGS = {
    **dict.fromkeys(("id", "file", "filename", "file_name", "path", "audio", "audio_file", "wav", "clip"), "file"),
    **dict.fromkeys(("text", "transcript", "transcription", "sentence"), "text"),
    **dict.fromkeys(("normalized", "normalized_text", "normalized_transcription"), "normalized"),
    **dict.fromkeys(("speaker", "speaker_name"), "speaker"),
    **dict.fromkeys(("language", "lang"), "language"),
}
_COLUMNS = {2: ("file", "text"), 3: ("file", "text", "normalized"), 4: ("file", "speaker", "language", "text")}
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


@dataclass(frozen=True)
class Entry:
    name: str  # for messages
    path: Path
    text: str
    language: str | None = None


def is_recording(data: Path) -> bool:
    """As opposed to a folder or a table."""
    return not data.is_dir() and data.suffix.lower() not in _TABLES


def read_entries(data: Path) -> list[Entry | LeftOut]:
    if not data.is_dir():
        return list(_from_table(data))
    files = _files(data, deep=False)
    tables = [path for path in files if path.name.lower() == "metadata.csv" or path.suffix.lower() == ".list"]
    if len(tables) > 1:
        raise InputError(f"{data} holds {' and '.join(path.name for path in tables)}; name the one to train on")
    return list(_from_table(tables[0]) if tables else _from_folder(data))


def transcript_beside(clip: Path) -> Path | None:
    names = (clip.with_suffix(case) for suffix in _TRANSCRIPTS for case in (suffix, suffix.upper()))
    return next((path for path in (*names, clip.with_name(f"{clip.name}.txt")) if path.is_file()), None)


def with_transcript(clip: Path, name: str) -> Entry | LeftOut:
    transcript = transcript_beside(clip)
    if transcript is None:
        return LeftOut(name, f"it has no transcript; write what is said in {clip.stem}.txt")
    try:
        return Entry(name, clip, "".join(read_text(transcript)))
    except InputError as error:
        return LeftOut(name, str(error))


def _files(folder: Path, *, deep: bool = True) -> list[Path]:
    """Without hidden ones, such as the `._` files that a Mac leaves on other disks, or an earlier run's."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if deep and not name.startswith(".") and not name.endswith(".training")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def _from_folder(folder: Path) -> Iterator[Entry | LeftOut]:
    clips = [path for path in _files(folder) if path.suffix.lower() in _AUDIO]
    if not clips:
        raise InputError(f"{folder} holds no audio files, no metadata.csv and no .list")
    return (with_transcript(clip, str(clip.relative_to(folder))) for clip in clips)


def _from_table(table: Path) -> Iterator[Entry | LeftOut]:
    finder, speakers = _Finder(table.parent), set()
    rows = list(_rows(table))
    # XTTS's third column is the speaker, where LJSpeech's is the text again.
    thirds = [row["normalized"] for _, row in rows if row and "normalized" in row]
    prefers_third = len(thirds) < 2 or len(set(thirds)) > 1
    for number, row in rows:
        name = f"{table.name}, line {number}"
        if row is None:
            yield LeftOut(name, "its columns are unclear; write file|text, or begin with a header such as file,text")
        elif len(paths := finder.find(row["file"])) != 1:
            cause = f"{len(paths)} files are named" if paths else "there is no audio file"
            yield LeftOut(name, f"{cause} {row['file']!r:.200} under {table.parent}")
        else:
            speakers.add(row.get("speaker"))
            language = row.get("language", "").lower().replace("jp", "ja")
            text = (prefers_third and row.get("normalized")) or row["text"]
            yield Entry(f"{name} ({paths[0].name})", paths[0], text, language or None)
    if len(speakers) > 1:
        warn(f"{table} names {len(speakers)} speakers, and all are trained on as one")


def _rows(table: Path) -> Iterator[tuple[int, dict[str, str] | None]]:
    """Each row's line, and its fields by column."""
    lines = StringIO("".join(read_text(table)), newline=None).readlines()
    start, delimiter, header = _header(lines)
    for number, fields in _split(lines[start:], delimiter, table):
        while len(fields) > len(header or _COLUMNS[2]) and not fields[-1]:
            fields.pop()
        if any(fields) and not (header and _columns(fields) == header):
            columns = header or _COLUMNS.get(len(fields), ())
            # Without a header, a comma in a transcript cannot be told from one between columns.
            fits = len(fields) == len(columns) and (header or delimiter in "|\t" or len(fields) == 2)
            yield start + number, dict(zip(columns, fields, strict=True)) if fits else None


def _header(lines: Sequence[str]) -> tuple[int, str, list[str]]:
    """The number of lines before the first row, the delimiter, and the columns if they are named."""
    opening = lines[:20]
    for number, line in enumerate(opening, 1):
        for delimiter in _DELIMITERS:
            if {"file", "text"} <= set(columns := _columns(line.split(delimiter))):
                return number, delimiter, columns
    rows = [line for line in opening if line.strip()]
    return 0, next((mark for mark in _DELIMITERS if 2 * sum(mark in row for row in rows) > len(rows)), "|"), []


def _columns(headings: Sequence[str]) -> list[str]:
    return [_HEADINGS.get(heading.strip().strip('"').lower().replace(" ", "_"), "") for heading in headings]


def _split(lines: Sequence[str], delimiter: str, table: Path) -> Iterator[tuple[int, list[str]]]:
    if delimiter in ";,":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            yield from ((reader.line_num, [field.strip() for field in fields]) for fields in reader)
        except csv.Error as error:
            raise InputError(f"{table} is not CSV ({error}); close each quote, or separate fields with |") from error
        return
    # LJSpeech's quotation marks are part of its text, and often unpaired. A spreadsheet quotes a field or a whole line.
    for number, line in enumerate(lines, 1):
        yield number, [_unquoted(field) for field in _unquoted(line).split(delimiter)]


def _unquoted(field: str) -> str:
    quoted = _QUOTED.fullmatch(field.strip())
    return (quoted[1].replace('""', '"') if quoted else field).strip()


class _Finder:
    """A table's paths may lack their folder and extension, or be those of the machine that it was written on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_name: defaultdict[str, list[Path]] | None = None

    def find(self, given: str) -> list[Path]:
        written = PurePosixPath(given.replace("\\", "/"))
        for path in (self._folder / written, self._folder / "wavs" / f"{written}.wav"):
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
                return [path]
        if self._by_name is None:
            self._by_name = defaultdict(list)
            for path in _files(self._folder):
                if path.suffix.lower() in _AUDIO:
                    for name in (path.name, path.stem):
                        self._by_name[_folded(name)].append(path)
        found = self._by_name[_folded(written.name)]
        return [path for path in found if path.parent.name == written.parent.name] or found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
