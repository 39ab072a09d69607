"""What is to be narrated: text as it was given, or a file as its format's reader finds it."""

import os
from collections.abc import Iterable

from mlx_engines.audio.destination import is_special
from mlx_engines.errors import InputError
from mlx_engines.synthesis.text_input import Text, read_text
from mlx_engines.tasks.documents.document import Document
from mlx_engines.tasks.documents.reader import document_format, read_document

PLAIN_FORMATS = ("text", "markdown")


def open_source(text: Text | os.PathLike[str], format: str | None, chapters: str | Iterable[int] | None) -> Text:
    """A file becomes a `Document`. A pipe of plain text does not, so that it is spoken as it comes."""
    if isinstance(text, os.PathLike):
        is_live = chapters is None and is_special(text) and document_format(text, format) in PLAIN_FORMATS
        text = read_text(text) if is_live else read_document(text, format=format)
    elif format is not None and document_format("", format) not in PLAIN_FORMATS:
        raise InputError(f"{format} is read from a file; give its path")
    if chapters is None:
        return text
    if not isinstance(text, Document):
        raise InputError("only a file has chapters to choose from; give its path")
    return text.select(chapters)
