"""Headings that are known by their words: "Chapter 12", "BOOK THE FIRST", "第三章"."""

from collections.abc import Iterable, Iterator

import regex

from mlx_engines.g2p.types import Block
from mlx_engines.tasks.documents.items import Item, Start

UNMARKED = 10  # the level of a heading that the document does not mark as one
ROMAN = r"(?=[IVXLC])C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})"

_CHAPTER = "chapter|chapitre|kapitel|cap[ií]tulo|capitolo|hoofdstuk|rozdział|глава|chương|अध्याय|الفصل"
_OTHER = "book|part|volume|letter|act|canto|stave|adventure|livre|partie|buch|teil|libro|parte|часть|книга"
_ALONE = "preface|foreword|prologue|introduction|epilogue|afterword|conclusion"
_NUMBER_WORD = (
    "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen(?:th)?|"
    "(?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ieth)|first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|"
    "tenth|eleventh|twelfth|last|premier|primero"
)
_NUMBER = rf"(?:\d{{1,4}}|{ROMAN}|(?:the )?(?:{_NUMBER_WORD})(?:[- ](?:{_NUMBER_WORD}))?)"
# What follows the number must be a title, not the rest of a sentence: "Chapter 3 explains why."
_LABEL = regex.compile(
    rf"(?=\P{{Ll}})(?i:(?:(?<chapter>{_CHAPTER})|{_OTHER}) {_NUMBER}\b(?=$| ?[.:—–-]| (?-i:\P{{Ll}}))"
    rf"|(?:{_ALONE})(?=\.?$))"
    r"|[第제] ?[\d〇零一二三四五六七八九十百千]+ ?(?:(?<chapter>[章回장])|[卷部])(?=$|[ ：:、])"
)
_LONGEST = 200
is_contents = regex.compile(
    r"(?i)(?:(?:table of )?contents|inhalt(?:sverzeichnis)?|table des matières|sommaire|[ií]ndice|目[录錄次])[.:]?"
).fullmatch


def label(text: str) -> regex.Match[str] | None:
    """The "Chapter 12" that opens a heading. Its group `chapter` is None for a part, a preface and the like."""
    return _LABEL.match(" ".join(text.split())) if len(text) <= _LONGEST else None


def heading(text: str, level: int | None) -> Iterator[Item]:
    """Without a level, it starts nothing. A label on a line of its own is said on its own."""
    first, _, rest = (" ".join(part.split()) for part in text.strip().partition("\n"))
    found = label(first)
    parts = [first, rest] if rest and found and found[0] == first.rstrip(".:") else [f"{first} {rest}".strip()]
    if level is not None:
        yield Start((" " if first.endswith((".", ":")) else ": ").join(parts), level)
    yield from (Block("heading", part) for part in parts)


def with_unmarked_headings(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        if isinstance(item, Block) and item.kind == "paragraph" and label(item.text):
            yield from heading(item.text, UNMARKED)
        else:
            yield item
