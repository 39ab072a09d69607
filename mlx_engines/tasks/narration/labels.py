"""An audiobook's title, author and cover: the user's, or else the document's."""

import os
from dataclasses import dataclass

from mlx_engines.audio.encoders import COVERED_FORMATS, TAGGED_FORMATS
from mlx_engines.audio.tags import Cover, Tags, read_cover
from mlx_engines.errors import InputError
from mlx_engines.notices import warn
from mlx_engines.tasks.documents.document import Document


@dataclass(frozen=True)
class Labels:
    """None stands for the document's, and an empty one for none."""

    title: str | None
    author: str | None
    cover: bytes | str | os.PathLike[str] | None

    def tags(self, format: str, document: Document | None) -> Tags | None:
        title, author = self.title, self.author
        if not (isinstance(title, str | None) and isinstance(author, str | None)):
            raise InputError("a title and an author must be strings")
        if (title or author) and format not in TAGGED_FORMATS:
            raise InputError(f"{format} has no tags; use one of {', '.join(TAGGED_FORMATS)}")
        if self.cover and format not in COVERED_FORMATS:
            raise InputError(f"{format} has no cover; use one of {', '.join(COVERED_FORMATS)}")
        cover = read_cover(self.cover) if self.cover else None
        if document:
            title = document.title if title is None else title
            author = document.author if author is None else author
            if self.cover is None and document.cover and format in COVERED_FORMATS:
                cover = _usable_cover(document.cover.data)
        return Tags(title, author, album=title, cover=cover) if title or author or cover else None


def _usable_cover(data: bytes) -> Cover | None:
    try:
        return read_cover(data)
    except InputError as error:
        warn(f"the audio will have no cover: {error}, and give it as --cover")
        return None
