"""HTML and XHTML to blocks. The parser builds no tree, and expands no entity but HTML's own."""

import codecs
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import regex
from lxml import etree

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.characters import has_speech
from mlx_engines.g2p.types import Block
from mlx_engines.tasks.documents.items import Item, Metadata, Source, Start, row
from mlx_engines.tasks.documents.labels import ROMAN, heading, is_contents, with_unmarked_headings
from mlx_engines.tasks.documents.marks import LOWER, RAISE, without_marks

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_SECTIONS = {"article", "aside", "blockquote", "figure", "main", "section"}
_BLOCKS = {
    *_HEADINGS, *_SECTIONS, "address", "body", "caption", "center", "dd", "details", "div", "dl", "dt", "fieldset",
    "figcaption", "footer", "form", "header", "hgroup", "hr", "legend", "li", "ol", "p", "pre", "summary", "table",
    "tr", "ul",
}  # fmt: skip
_SILENT_TAGS = {
    "annotation", "annotation-xml", "audio", "button", "canvas", "case", "datalist", "del", "dialog", "iframe", "nav",
    "noembed", "noframes", "noscript", "rp", "rt", "script", "select", "style", "svg", "template", "textarea", "title",
    "video",
}  # fmt: skip
# Values of `epub:type` and `role`, the latter less its "doc-".
_SILENT_TYPES = {
    "backlink", "contentinfo", "footnote", "footnotes", "landmarks", "navigation", "noteref", "page-list",
    "pagebreak", "pagefooter", "pageheader", "pagelist", "search", "toc",
}  # fmt: skip
_SILENT_CLASS = regex.compile(
    r"(?i)(?<!\S)(?:page[-_]?(?:num(?:ber)?|no)|linenum|fnanchor|noteref|footnote(?:s|[-_]?(?:ref|back|anchor))?|"
    r"MsoFootnote\w+|sdfootnote(?:anc|sym)?|running[-_]?(?:head|foot)(?:er)?|x-ebookmaker-pageno)(?!\S)"
)
_HIDDEN = regex.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_RAISED = regex.compile(r"(?i)vertical-align\s*:\s*super")
_EXTERNAL = regex.compile(r"(?i)[a-z][a-z\d+.-]*:|//")
_NOTE_LINK = regex.compile(r"\[\w{1,4}\]|\{\d{1,4}\}|[*†‡↩↑^][*†‡\ufe0e\ufe0f]*")
_NUMBERING = regex.compile(rf"(?i)\b(?:chapter|{ROMAN})\b|[\W\d]")
_LEAST_LINKS = 3  # so many blocks in a row that are only links are a table of contents, or a menu
_SPACES = regex.compile(r"\s+")
_BLANK_LINE = regex.compile(r"\n\s*\n")
_DECLARED = regex.compile(rb"(?i)<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*[\"']?([\w-]+)")
_DOCTYPE = regex.compile(r"(?s)<!DOCTYPE[^>\[]*\[.*?\]\s*>")


def read(source: Source) -> Iterator[Item]:
    return with_unmarked_headings(read_page(source))


def read_page(source: Source, chapters: Mapping[str, str] | None = None) -> Iterator[Item]:
    """`chapters` has the title of each that starts here, by its element's id. If it is given, headings start none."""
    return _without_contents(_parsed(source, _Page(source.metadata, chapters)))


def decoded_page(source: Source) -> Iterator[str]:
    fragments = replace(source, encoding=source.encoding or _declared_encoding(source)).decoded()
    # An HTML parser would take the end of XML's own declarations for text.
    yield _DOCTYPE.sub("", next(fragments, ""), count=1).lstrip("\ufeff")
    yield from fragments


def _declared_encoding(source: Source) -> str | None:
    """None for UTF-8, since editors save a page in that and leave its declaration as it was."""
    if not (declared := _DECLARED.search(next(source.blocks(), b""))):
        return None
    try:
        name = codecs.lookup(declared[1].decode()).name
        "a".encode(name)
        for _ in codecs.iterdecode(source.blocks(), "utf-8"):
            pass
    except LookupError:
        return None
    except UnicodeError:
        # As browsers read them.
        wider = {"ascii": "cp1252", "iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
        return None if name.startswith("utf") else wider.get(name, name)
    return None


@dataclass(frozen=True)
class _Links:
    """A paragraph with no words but those of links within the book or the site."""

    block: Block


def _parsed(source: Source, page: "_Page") -> Iterator[Item | _Links]:
    parser = etree.HTMLParser(target=page, huge_tree=True, no_network=True)
    for fragment in decoded_page(source):
        parser.feed(fragment)
        yield from page.take()
    parser.close()
    if fatal := parser.feed_error_log.filter_from_fatals():
        raise InputError(f"{source.name} cannot be read past line {fatal[0].line}: {fatal[0].message.strip()}")
    yield from page.take()


def _without_contents(items: Iterable[Item | _Links]) -> Iterator[Item]:
    title: list[Item] = []  # a heading such as "Contents", which goes if its table does
    links: list[Item] = []
    for item in items:
        if isinstance(item, _Links):
            links += [item.block][: _LEAST_LINKS - len(links)]
            continue
        if links:
            yield from title + links if len(links) < _LEAST_LINKS else []
            title, links = [], []
        if is_contents(item.title if isinstance(item, Start) else item.text if isinstance(item, Block) else ""):
            title.append(item)
        else:
            yield from [*title, item]
            title = []
    yield from title + links if len(links) < _LEAST_LINKS else []


@dataclass(frozen=True)
class _Element:
    """An open element, with what it takes from those around it."""

    tag: str = ""
    is_silent: bool = False
    is_preformatted: bool = False
    in_section: bool = False
    in_link: bool = False
    level: int = 0  # of the heading that it is in
    is_raised: bool = False
    text_at: int = 0  # how many pieces of its block came before it


class _Page:
    """A target for lxml's parser, which closes what the page leaves open."""

    def __init__(self, metadata: Metadata, chapters: Mapping[str, str] | None) -> None:
        self._metadata = metadata
        self._chapters = None if chapters is None else dict(chapters)
        self._open = [_Element()]
        self._pieces: list[tuple[str, bool]] = []  # of the block's text, and whether each is in a link
        self._items: list[Item | _Links] = []

    def take(self) -> list[Item | _Links]:
        items, self._items = self._items, []
        return items

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        tag, outer = tag.rpartition(":")[2], self._open[-1]
        self._describe(tag, attributes)
        if tag in _BLOCKS and not outer.is_silent:
            self._end_block()
        for name in (attributes.get("id"), attributes.get("name")):
            if self._chapters and name in self._chapters:
                self._start_chapter(self._chapters.pop(name))
        is_silent = outer.is_silent or _is_silent(tag, attributes) or (tag == "footer" and not outer.in_section)
        is_link = tag == "a" and "href" in attributes and not _EXTERNAL.match(attributes["href"])
        is_raised = not is_silent and (tag == "sup" or bool(_RAISED.search(attributes.get("style", ""))))
        if not is_silent:
            self._add(RAISE if is_raised else self._stands_for(tag, attributes))
        self._open.append(
            _Element(
                tag,
                is_silent or (tag == "math" and "alttext" in attributes),
                outer.is_preformatted or tag == "pre",
                outer.in_section or tag in _SECTIONS,
                outer.in_link or is_link,
                # A heading that was left open ends at the next block.
                _HEADINGS.get(tag, 0 if tag == "p" else outer.level),
                is_raised,
                len(self._pieces),
            )
        )

    def end(self, _tag: str) -> None:
        element = self._open[-1]
        if element.tag in _BLOCKS and not element.is_silent:
            self._end_block()
        elif element.tag == "a" and element.in_link:
            self._drop_note_link(element.text_at)
        self._open.pop()
        if element.is_raised:
            self._add(LOWER)

    def data(self, text: str) -> None:
        element = self._open[-1]
        if not element.is_silent:
            self._add(text if element.is_preformatted else _SPACES.sub(" ", text))
        elif element.tag == "title" and self._open[-2].tag == "head":
            self._metadata.title = (self._metadata.title or "") + text

    def comment(self, text: str) -> None:
        if text.startswith("[CDATA["):  # XHTML's
            self.data(text.removeprefix("[CDATA[").removesuffix("]]"))

    def close(self) -> None:
        self._end_block()

    def _add(self, text: str) -> None:
        if text and (self._pieces or not text.isspace() or self._open[-1].is_preformatted):
            self._pieces.append((text, self._open[-1].in_link))

    def _describe(self, tag: str, attributes: Mapping[str, str]) -> None:
        metadata = self._metadata
        if tag in ("html", "body"):
            metadata.language = attributes.get("lang") or attributes.get("xml:lang") or metadata.language
        elif tag == "meta" and attributes.get("name", "").lower() in ("author", "dc.creator"):
            metadata.author = metadata.author or attributes.get("content")

    def _stands_for(self, tag: str, attributes: Mapping[str, str]) -> str:
        if tag == "img":  # a heading or a chapter's first letter may be a picture
            alt = attributes.get("alt", "")
            return alt if not self._pieces and (self._open[-1].level or (len(alt) == 1 and alt.isupper())) else ""
        if tag in ("td", "th"):
            return "\t"
        return "\n" if tag == "br" else attributes.get("alttext", "") if tag == "math" else ""

    def _drop_note_link(self, at: int) -> None:
        if len(self._pieces) - at > 5:
            return
        text = "".join(text for text, _ in self._pieces[at:])
        follows_word = 0 < at <= len(self._pieces) and self._pieces[at - 1][0][-1] not in f" \t\n([§#{RAISE}"
        if _NOTE_LINK.fullmatch(text.strip()) or (follows_word and text.isdecimal() and len(text) < 4):
            del self._pieces[at:]

    def _start_chapter(self, title: str) -> None:
        if not self._open[-1].level:  # an anchor within a heading stands for all of it
            self._end_block()
        self._items.append(Start(title))

    def _end_block(self) -> None:
        pieces, self._pieces = self._pieces, []
        text = without_marks("".join(text for text, _ in pieces))
        if not has_speech(text):
            return
        element = self._open[-1]
        if element.level:
            self._items += heading(text, element.level if self._chapters is None else None)
            return
        is_links = _is_entry(pieces)
        for paragraph in text.split("\n") if is_links else _BLANK_LINE.split(text):
            if has_speech(paragraph):
                block = Block("paragraph", paragraph.strip() if element.is_preformatted else row(paragraph.split("\t")))
                self._items.append(_Links(block) if is_links else block)


def _is_entry(pieces: list[tuple[str, bool]]) -> bool:
    """Whether a block could belong to a table of contents: numbered links, or a row whose page number is one."""
    linked = "".join(text for text, in_link in pieces if in_link).strip()
    rest = "".join(" " if in_link else text for text, in_link in pieces)
    if not linked:
        return rest.strip().lower() in ("chapter", "page")
    return not _NUMBERING.sub("", rest) or (linked.isdecimal() and rest.rstrip(" ").endswith("\t"))


def _is_silent(tag: str, attributes: Mapping[str, str]) -> bool:
    types = f"{attributes.get('epub:type', '')} {attributes.get('role', '').replace('doc-', '')}".split()
    is_hidden = "hidden" in attributes or attributes.get("aria-hidden") == "true"
    return tag not in ("html", "body") and bool(
        tag in _SILENT_TAGS
        or is_hidden
        or (tag == "div" and attributes.get("title") in ("header", "footer"))  # LibreOffice's running heads
        or _SILENT_TYPES.intersection(types)
        or _SILENT_CLASS.search(attributes.get("class", ""))
        or _HIDDEN.search(attributes.get("style", ""))
    )
