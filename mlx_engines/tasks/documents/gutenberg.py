"""Leaves out what Project Gutenberg puts around a book, in any format."""

from collections.abc import Iterable, Iterator
from itertools import chain

import regex

from mlx_engines.g2p.types import Block
from mlx_engines.tasks.documents.items import Item, Metadata, Start, text_of

_LONGEST_HEADER = 30_000  # characters
_START = regex.compile(
    r"(?im)^ *(?:\*{3} ?START OF TH(?:E|IS) (?:COPYRIGHTED )?PROJECT GUTENBERG(?:[^*]{0,400}\*+|.*)"
    r"|\*END[* ]THE SMALL PRINT!(?:[\s\S]{0,80}\*END\*|.*))\s*"
)
_END = regex.compile(r"(?im)^ *\*{3} ?END OF TH(?:E|IS) (?:COPYRIGHTED )?PROJECT GUTENBERG")
_LAST_LINE = regex.compile(rf"{_END.pattern}|^ *End of (?:the |this )?Project Gutenberg")
_CREDIT = regex.compile(
    r"(?is)\s*(?:(?:This )?e-?(?:text|book) (?:was )?)?(?:produced|prepared|transcribed) (?:by|from)\b.{0,600}"
)
_FIELD = regex.compile(r"(?m)^ *(Title|Author|Language) ?: *(.+(?:\n {2,}\S.*)*)")


def without_boilerplate(items: Iterable[Item], metadata: Metadata) -> Iterator[Item]:
    items, held, length = iter(items), [], 0
    for item in items:
        held.append(item)
        if _START.search(text_of(item)):
            _read_header("\n".join(map(text_of, held)), metadata)
            # The contents may point at the header for the book's first chapter.
            yield from [each for each in held if isinstance(each, Start) and not each.level][-1:]
            yield from _books(chain([item], items), is_inside=False)
            return
        if (length := length + len(text_of(item)) + 1) > _LONGEST_HEADER:
            break
    yield from _books(chain(held, items), is_inside=True)


def _books(items: Iterable[Item], *, is_inside: bool) -> Iterator[Item]:
    """A file may hold several, one after another."""
    end, at_start = _END if is_inside else _LAST_LINE, False
    for item in items:
        if isinstance(item, Start):
            yield from [item] if is_inside else []
            continue
        text = text_of(item)
        if not is_inside:
            if not (found := _START.search(text)):
                continue
            text, is_inside, at_start = text[found.end() :], True, True
        if found := end.search(text):
            text, is_inside = text[: found.start()], False
        if at_start and (not text.strip() or _CREDIT.fullmatch(text)):
            continue
        at_start = False
        if text:
            yield Block(item.kind, text) if isinstance(item, Block) else text


def _read_header(header: str, metadata: Metadata) -> None:
    fields = {name: " ".join(value.split()) for name, value in _FIELD.findall(header)}
    metadata.title, metadata.author = fields.get("Title", metadata.title), fields.get("Author", metadata.author)
    metadata.language = metadata.language or fields.get("Language")
