"""A plain EPUB, for tests of what is made from one."""

from html import escape
from pathlib import Path

from tests.unit.tasks.documents.files import epub, zipped

_ABOUT = "<dc:title>The Mill</dc:title><dc:creator>Anonymous</dc:creator><dc:language>{}</dc:language>"
_COVER = '<item id="cover" href="cover.jpg" media-type="image/jpeg" properties="cover-image"/>'


def write_epub(path, chapters, *, language="en", cover=None):
    """`chapters` has each title in the contents, with its paragraphs."""
    bodies = ("".join(f"<p>{escape(text)}</p>" for text in paragraphs) for paragraphs in chapters.values())
    pages = {f"{number}.xhtml": body for number, body in enumerate(bodies)}
    contents = zip(pages, map(escape, chapters), strict=True)
    members = epub(pages, contents, _ABOUT.format(language), _COVER if cover else "")
    Path(path).write_bytes(zipped(members | ({"OPS/cover.jpg": cover} if cover else {})))
    return path
