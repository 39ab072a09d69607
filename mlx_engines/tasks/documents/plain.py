"""Markdown and plain text. Every character is passed on, for the front end to read; only the headings are found."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

import regex

from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.tasks.documents.items import Item, Metadata, Source, Start
from mlx_engines.tasks.documents.labels import ROMAN, UNMARKED, label

_LONGEST = 1 << 14  # characters that are held of a line, or of a paragraph
_LONGEST_TITLE = 300
_HEADING = regex.compile(r" {0,3}(#{1,6})[ \t]+\S")
_UNDERLINE = regex.compile(r" {0,3}(?:(={2,})|-{2,})\s*")
_FENCE = regex.compile(r" *(`{3,}+(?!.*`)|~{3,})")
_NUMERAL = regex.compile(rf"{ROMAN}(?:\.?|\. (\P{{Ll}}{{3,80}}))")
_FRONT_MATTER = regex.compile(r"(?s)\ufeff?---\s*?[\r\n](\w[\w -]*:.*?)[\r\n](?:---|\.\.\.)\s")


def read(source: Source) -> Iterator[Item]:
    fragments = source.decoded()
    head = next(fragments, "")
    if matter := _FRONT_MATTER.match(head):
        _read_front_matter(matter[1], source.metadata)
        yield matter[0]
        head = head[matter.end() :]
    for lines, is_code in _paragraphs(_lines(chain([head], fragments))):
        if not is_code and (start := _start([line for line in lines if line.strip()])):
            yield start
        yield "".join(lines)


def _lines(fragments: Iterable[str]) -> Iterator[str]:
    rest = ""
    for fragment in filter(None, fragments):
        *lines, rest = io.StringIO(rest + fragment, newline="")
        yield from lines
        if len(rest) > _LONGEST:
            yield rest[:-1]
            rest = rest[-1:]
    yield rest


def _paragraphs(lines: Iterable[str]) -> Iterator[tuple[list[str], bool]]:
    """Each with the blank lines after it, and whether it starts within a fence or a comment."""
    held: list[str] = []
    length, closer, is_code, has_ended = 0, "", False, False
    for line in lines:
        is_heading = not closer and bool(_HEADING.match(line))
        if held and (length > _LONGEST or is_heading or (has_ended and line.strip())):
            yield held, is_code
            held, length, is_code = [], 0, bool(closer)
        held.append(line)
        length += len(line)
        has_ended = is_heading or not line.strip() or bool(_UNDERLINE.fullmatch(line))
        if not closer and (fence := _FENCE.match(line)):
            closer = fence[1]
        elif closer == "-->" or (not closer and line.lstrip().startswith("<!--")):
            closer = "" if "-->" in line else "-->"
        elif line.lstrip().startswith(closer):
            closer = ""
    yield held, is_code


def _start(lines: list[str]) -> Start | None:
    if not 0 < len(lines) <= 3 or sum(map(len, lines)) > _LONGEST_TITLE:
        return None
    if marker := _HEADING.match(lines[0]):
        return Start(_title(lines[0]), len(marker[1]))
    if len(lines) == 2 and (underline := _UNDERLINE.fullmatch(lines[1])):
        return Start(_title(lines[0]), 1 if underline[1] else 2)
    text = " ".join("".join(lines).split()).strip("*_")
    if label(text) and not any(map(label, lines[1:])):  # several are a table of contents
        return Start(text, UNMARKED)
    if numeral := _NUMERAL.fullmatch(text):  # without a title, it may only number a chapter's sections
        return Start(text, UNMARKED if numeral[1] else UNMARKED + 1)
    return None


def _title(line: str) -> str:
    """Less its markup."""
    return " ".join(segment.source for segment in FrontEnd("en", max_chars=10 * _LONGEST_TITLE).read([line]))


def _read_front_matter(text: str, metadata: Metadata) -> None:
    import yaml

    with suppress(yaml.YAMLError, RecursionError):
        fields = yaml.load(text, yaml.BaseLoader)  # which leaves every value a string
        if isinstance(fields, dict):
            if isinstance(authors := fields.get("author"), list):
                fields["author"] = ", ".join(author for author in authors if isinstance(author, str))
            strings = {name: value for name, value in fields.items() if isinstance(value, str)}
            metadata.title, metadata.author = strings.get("title"), strings.get("author")
            metadata.language = strings.get("lang") or strings.get("language")
