"""A file to a `Document`, by its format's reader."""

import importlib
import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.textfile import check_encoding
from mlx_engines.synthesis.text_input import TextFile
from mlx_engines.tasks.documents.document import Document
from mlx_engines.tasks.documents.items import Source
from mlx_engines.tasks.documents.languages import language_tag

_READERS = {
    "text": "plain",
    "markdown": "plain",
    "html": "html",
    "epub": "epub",
    "docx": "docx",
    "pdf": "pdf",
    "srt": "subtitles",
    "vtt": "subtitles",
}
FORMATS = tuple(_READERS)
_TIMED = ("srt", "vtt")
_SUFFIXES = {"txt": "text", "md": "markdown", "htm": "html", "xhtml": "html"} | {name: name for name in FORMATS}

File = str | os.PathLike[str] | IO[bytes]


def document_format(path: File, format: str | None = None) -> str:
    """The format that was named, else the extension's, else "text"."""
    if format is None:
        return _SUFFIXES.get(Path(_name(path)).suffix.lower()[1:], "text")
    if (known := _SUFFIXES.get(str(format).lower().lstrip("."))) is None:
        raise InputError(f"{format!r:.40} is not a format of documents; use one of {', '.join(FORMATS)}")
    return known


def read_document(path: File, *, format: str | None = None, encoding: str | None = None) -> Document:
    """A book's or another document's chapters, to give to `narrate` or wherever else text goes.

    Args:
        path: A file's path, or a binary stream, which is read to its end.
        format: "epub", "html", "docx", "pdf", "markdown", "text", "srt" or "vtt". Default: by extension, else "text".
        encoding: Of text, Markdown, HTML or subtitles, such as "cp1250". By default it is detected.
    """
    from mlx_engines.tasks.documents.chapters import collect_chapters
    from mlx_engines.tasks.documents.gutenberg import without_boilerplate

    format = document_format(path, format)
    reader = importlib.import_module(f"{__package__}.{_READERS[format]}")
    with _opened(path, format, encoding) as source, closing(reader.read(source)) as items:
        about = source.metadata
        chapters = collect_chapters(items if format in _TIMED else without_boilerplate(items, about), about)
    if _READERS[format] != "plain" and not any(chapter.seconds for chapter in chapters):
        raise InputError(f"there is nothing to speak in {source.name}: it has no text, or only pictures of it")
    title, author = (" ".join((each or "").split()) or None for each in (about.title, about.author))
    return Document(source.name, format, title, author, language_tag(about.language), about.cover, chapters, about.cues)


@contextmanager
def _opened(path: File, format: str, encoding: str | None) -> Iterator[Source]:
    name = _name(path)
    if encoding is None and isinstance(path, TextFile):
        encoding = path.encoding
    check_encoding(encoding)
    with ExitStack() as stack:
        file: IO[bytes]
        if not isinstance(path, str | os.PathLike):
            file = stack.enter_context(_copied(path))
        elif format == "epub" and Path(name, "META-INF").is_dir():
            file = stack.enter_context(_zipped(Path(name)))
        else:
            try:
                file = stack.enter_context(Path(name).open("rb"))
            except IsADirectoryError:
                raise InputError(f"{name} is a folder; give the path of a text file or a document") from None
            except (OSError, ValueError) as error:
                raise InputError(f"cannot read {name}: {getattr(error, 'strerror', error)}; check the path") from None
            if not file.seekable():
                file = stack.enter_context(_copied(file))
        yield Source(name, file, encoding)


def _name(path: File) -> str:
    if isinstance(path, str | os.PathLike):
        return os.fspath(path)
    if not hasattr(path, "readinto"):
        raise InputError(f"a document must be a path or a binary stream, not {type(path).__name__}")
    return str(getattr(path, "name", "the input"))


@contextmanager
def _copied(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    with TemporaryFile() as file:
        shutil.copyfileobj(stream, file)
        yield file


@contextmanager
def _zipped(folder: Path) -> Iterator[IO[bytes]]:
    """Apple Books keeps an EPUB as a folder."""
    with TemporaryFile() as file:
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            for path in folder.rglob("*"):
                if path.is_file() and not path.is_symlink():
                    archive.write(path, path.relative_to(folder))
        yield file
