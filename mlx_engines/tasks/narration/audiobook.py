"""A document's chapters: marked in one file, or in a file for each chapter."""

import os
from bisect import bisect_right
from contextlib import ExitStack
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import regex

from mlx_engines.audio.clip import Audio, Target
from mlx_engines.audio.encoders import FORMATS, MP4_FORMATS, check_available
from mlx_engines.audio.tags import Tags, one_line
from mlx_engines.audio.writer import AudioWriter, choose_format
from mlx_engines.errors import InputError
from mlx_engines.synthesis.script import Line
from mlx_engines.tasks.documents.document import Chapter, Document
from mlx_engines.tasks.narration.labels import Labels
from mlx_engines.tasks.narration.source import PLAIN_FORMATS

# What FAT, exFAT and NTFS forbid, since players' cards have those; and what is invisible or reorders a name.
_NOT_IN_NAMES = regex.compile(r'[/\\:*?"<>|\p{Cn}\p{Bidi_Control}]')
_NAME_BYTES = 120


def single_file(output: Target, format: str | None, document: Document | None, labels: Labels) -> AudioWriter:
    """A text file's own title goes only into an audiobook."""
    format = choose_format(output, format)
    is_plain = document and document.format in PLAIN_FORMATS and format not in MP4_FORMATS
    return AudioWriter(output, format, tags=labels.tags(format, None if is_plain else document))


def chapter_folder(output: Target, format: str | None, document: Document | None, labels: Labels) -> "ChapterFolder":
    if document is None or not isinstance(output, str | os.PathLike):
        raise InputError("a file for each chapter needs a document to read, and a folder as the output")
    if (folder := Path(output)).suffix[1:].lower() in FORMATS:
        raise InputError(f"{folder} names a file; for a file for each chapter, name a folder and give the format")
    check_available(format := choose_format(folder, format or "mp3"))
    return ChapterFolder(folder, document, format, labels.tags(format, document))


class ChapterFolder(ExitStack):
    """Takes chunks as an `AudioWriter` does. A chapter's file appears as soon as the next one starts."""

    def __init__(self, folder: Path, document: Document, format: str, tags: Tags | None) -> None:
        super().__init__()
        digits = max(3, len(str(document.chapters[-1].number)))
        self.paths = {each: folder / f"{_file_name(each, digits)}.{format}" for each in document.chapters}
        self.folder, self._format = folder, format
        self._tags = replace(tags or Tags(), album=(tags and tags.title) or Path(document.path).stem)
        self._writer: AudioWriter | None = None
        self._chapter = document.chapters[0]

    def start(self, chapter: Chapter) -> None:
        if chapter != self._chapter:
            self.close()
            self._chapter, self._writer = chapter, None

    def write(self, chunk: Audio) -> None:
        if self._writer is None:
            tags = replace(self._tags, title=self._chapter.title, track=self._chapter.number)
            self._writer = self.enter_context(AudioWriter(self.paths[self._chapter], self._format, tags=tags))
        self._writer.write(chunk)


class ChapterStarts:
    """Tells an output of each chapter at its first line. One with nothing to say is passed over."""

    def __init__(self, document: Document, output: AudioWriter | ChapterFolder) -> None:
        self._chapters, self._output = document.chapters, output
        self._ends = list(accumulate(chapter.characters for chapter in document.chapters[:-1]))
        self._current = -1

    def __call__(self, line: Line) -> None:
        if (index := bisect_right(self._ends, line.span[0])) > self._current:
            self._current = index
            if isinstance(self._output, ChapterFolder):
                self._output.start(self._chapters[index])
            else:
                self._output.start_chapter(self._chapters[index].title)


def _file_name(chapter: Chapter, digits: int) -> str:
    """The number keeps it in order, unique, unhidden and unlike any reserved name."""
    title = one_line(_NOT_IN_NAMES.sub(" ", chapter.title)).encode()[:_NAME_BYTES].decode(errors="ignore")
    return f"{chapter.number:0{digits}} {title}".rstrip(". ")
