"""The zip archive of an EPUB or a DOCX, and the XML in it. Nothing is unpacked to disk."""

import posixpath
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any
from urllib.parse import unquote

from lxml import etree

from mlx_engines.errors import InputError
from mlx_engines.tasks.documents.items import Source

# Unpacked bytes: of the whole archive, of its text, and of any part that is held whole, such as the contents.
MAX_ARCHIVE, MAX_TEXT, MAX_PART = 1_000_000_000, 100_000_000, 20_000_000
SAFE_XML: dict[str, Any] = {"resolve_entities": False, "load_dtd": False, "no_network": True}
_ENCRYPTED = 1  # a member's flag


class Archive:
    def __init__(self, name: str, file: zipfile.ZipFile) -> None:
        self.name, self._file = name, file
        self._members = {member.filename: member for member in file.infolist()}
        # Books are made on disks that ignore letter case and the form of accents.
        self._alike = {folded(path): member for path, member in self._members.items()}
        self._check(file.infolist(), MAX_ARCHIVE, "it")

    def __contains__(self, path: str) -> bool:
        return folded(path) in self._alike

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def check_text(self, paths: Iterable[str]) -> None:
        self._check(map(self._member, paths), MAX_TEXT, "its text")

    def open(self, path: str) -> IO[bytes]:
        member = self._member(path)
        if member.flag_bits & _ENCRYPTED:
            raise InputError(f"{self.name} is locked with a password; save a copy without one")
        # The formats allow no other, and only these are unpacked a block at a time.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise damaged(self.name, f"{path!r:.80} is packed in an unknown way")
        if not 0 <= member.header_offset < self._file.start_dir:
            raise damaged(self.name, f"{path!r:.80} lies outside it")
        return self._file.open(member)

    def read(self, path: str) -> bytes:
        self._check([self._member(path)], MAX_PART, f"its {path!r:.80}")
        with self.open(path) as file:
            return file.read(MAX_PART)

    def xml(self, path: str) -> Any:
        """Mends what it can, since a bare `&` in a title is common."""
        data = self.read(path).lstrip(b" \t\r\n")
        root = etree.fromstring(data, etree.XMLParser(recover=True, **SAFE_XML)) if data else None
        if root is None:
            raise damaged(self.name, f"{path!r:.80} is not XML")
        etree.strip_elements(root, etree.Entity, with_tail=False)
        return root

    def _member(self, path: str) -> zipfile.ZipInfo:
        if (member := self._members.get(path) or self._alike.get(folded(path))) is None:
            raise damaged(self.name, f"it lacks {path!r:.80}")
        return member

    def _check(self, members: Iterable[zipfile.ZipInfo], limit: int, what: str) -> None:
        # zipfile stops at the size that a member declares.
        if (size := sum(member.file_size for member in members)) > limit:
            sizes = f"{-(-size // 10**6)} MB, and the limit is {limit // 10**6} MB"
            raise InputError(f"{self.name} is too large: {what} unpacks to {sizes}; split the document")


@contextmanager
def open_archive(source: Source) -> Iterator[Archive]:
    try:
        with zipfile.ZipFile(source.file, metadata_encoding="utf-8") as file:
            yield Archive(source.name, file)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, etree.XMLSyntaxError) as error:
        raise damaged(source.name, str(error) or "it is cut short") from None


def damaged(name: str, cause: str) -> InputError:
    return InputError(f"{name} is damaged, or not what its name says ({cause}); download or save it again")


def resolve(base: str, href: str) -> str:
    """The member that a link in the member `base` leads to."""
    path = unquote(href.partition("#")[0].strip())
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(base), path)).lstrip("/") if path else base


def folded(path: str) -> str:
    return unicodedata.normalize("NFC", path.replace("\\", "/")).casefold()
