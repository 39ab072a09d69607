"""Word's DOCX: the body as it reads with its changes accepted. Headers, footers, notes and comments are other parts."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import regex
from lxml import etree

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.characters import has_speech
from mlx_engines.g2p.types import Block
from mlx_engines.tasks.documents.archive import SAFE_XML, Archive, damaged, open_archive, resolve
from mlx_engines.tasks.documents.items import Item, Source, row
from mlx_engines.tasks.documents.labels import heading, is_contents, with_unmarked_headings
from mlx_engines.tasks.documents.marks import LOWER, RAISE, without_marks

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # Word's older format, in which it also wraps what it encrypts
_HEADING_STYLE = regex.compile(r"heading ?([1-9])")
_SILENT_STYLE = regex.compile(r"(?:toc|contents) ?(?:\d|heading)|header|footer")
_SILENT_FIELDS = ("TOC", "PAGE", "NUMPAGES", "NOTEREF")
# `Fallback` repeats a text box for older programs, and `rt` is a ruby's reading.
_SILENT = ("{*}del", "{*}moveFrom", "{*}Fallback", "{*}rt")
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_BODY_LEVEL = 9

Properties = dict[str, str]


def read(source: Source) -> Iterator[Item]:
    if next(source.blocks(), b"").startswith(_COMPOUND_FILE):
        raise InputError(f"{source.name} has a password, or is in Word's older format; save it as a .docx without one")
    with open_archive(source) as archive:
        parts = _related(archive, "")
        if (path := parts.get("officeDocument")) is None:
            raise damaged(source.name, "it holds no Word document")
        archive.check_text([path])
        if core := parts.get("core-properties"):
            about = archive.xml(core)
            source.metadata.title, source.metadata.author = about.findtext("{*}title"), about.findtext("{*}creator")
        styles = _related(archive, path).get("styles")
        body = _Body(source, archive.xml(styles) if styles else etree.Element("styles"))
        with archive.open(path) as file:
            yield from with_unmarked_headings(body.read(etree.iterparse(file, tag=("{*}p", "{*}tr"), **SAFE_XML)))


def _related(archive: Archive, part: str) -> dict[str, str]:
    """The parts that one refers to, by their kind."""
    folder, slash, name = part.rpartition("/")
    if (path := f"{folder}{slash}_rels/{name}.rels") not in archive:
        return {}
    targets = {
        each.get("Type", "").rpartition("/")[2]: resolve(part, each.get("Target", ""))
        for each in archive.xml(path).iter("{*}Relationship")
    }
    return {kind: target for kind, target in targets.items() if target in archive}


class _Body:
    def __init__(self, source: Source, styles: Any) -> None:
        self._metadata = source.metadata
        self._styles = {
            _attribute(style, "styleId"): _properties(style, style.find("{*}pPr"), style.find("{*}rPr"))
            for style in styles.iter("{*}style")
        }
        self._language = _properties(styles.find(".//{*}rPrDefault/{*}rPr")).get("lang")
        self._languages: Counter[str | None] = Counter()
        self._fields: list[str] = []  # the instructions of those that are open

    def read(self, events: Any) -> Iterator[Item]:
        cells: dict[Any, list[str]] = {}  # of the row that is being read
        for _, element in events:
            if _name(element) == "tr":
                if has_speech(text := row(map(" ".join, cells.values()))):
                    yield Block("paragraph", text)
                cells = {}
            elif next(element.iterancestors(*_SILENT), None) is None:
                text, level = self._paragraph(element)
                if _name(cell := element.getparent()) == "tc" and not level:
                    cells.setdefault(cell, []).append(text)
                elif has_speech(text):
                    yield from heading(text, level) if level else [Block("paragraph", text.strip())]
            element.clear()
            while _name(element.getparent()) in ("body", "tbl") and element.getprevious() is not None:
                del element.getparent()[0]
        # Word marks text that is not in the document's own language.
        self._metadata.language = max(self._languages, key=self._languages.__getitem__, default=None)

    def _paragraph(self, paragraph: Any) -> tuple[str, int]:
        """Its text, and its level if it is a heading."""
        properties = self._styled(_properties(paragraph.find("{*}pPr")), "pStyle")
        etree.strip_elements(paragraph, *_SILENT)
        text = without_marks("".join(self._run(run, properties) for run in paragraph.iter("{*}r")))
        style = properties.get("name", properties.get("pStyle", "")).lower()
        if _SILENT_STYLE.fullmatch(style) or is_contents(text.strip()):
            return "", 0
        if style == "title":
            self._metadata.title = self._metadata.title or text
            return text, 1
        if named := _HEADING_STYLE.fullmatch(style):
            return text, int(named[1])
        outline = properties.get("outlineLvl", "")
        return text, int(outline) + 1 if outline in map(str, range(_BODY_LEVEL)) else 0

    def _run(self, run: Any, inherited: Properties) -> str:
        properties = inherited | self._styled(_properties(run.find("{*}rPr")), "rStyle")
        text = ""
        for child in run.iterchildren(etree.Element):
            if (name := _name(child)) == "fldChar" and (kind := _attribute(child, "fldCharType")) != "separate":
                self._fields = [*self._fields[-20:], ""] if kind == "begin" else self._fields[:-1]
            elif name == "instrText" and self._fields:
                self._fields[-1] = (self._fields[-1] + (child.text or ""))[:100]
            else:
                text += "".join([child.text or "", *(each.tail or "" for each in child)]) if name == "t" else ""
                text += _CHARACTERS.get(name, "")
        fields = [*self._fields, _attribute(run.getparent(), "instr") or ""]
        if any(field.strip().partition(" ")[0].upper() in _SILENT_FIELDS for field in fields):
            return ""
        if properties.get("vanish", "0") not in ("0", "false", "off"):
            return ""
        self._languages[properties.get("lang") or self._language] += len(text)
        return f"{RAISE}{text}{LOWER}" if text and properties.get("vertAlign") == "superscript" else text

    def _styled(self, properties: Properties, key: str) -> Properties:
        """With those of its style, and of the styles that that is based on."""
        name, seen = properties.get(key), set()
        while name and name in self._styles and name not in seen:
            seen.add(name)
            properties, name = self._styles[name] | properties, self._styles[name].get("basedOn")
        return properties


def _properties(*holders: Any) -> Properties:
    return {
        _name(child): _attribute(child, "val") or ""
        for holder in holders
        if holder is not None
        for child in holder.iterchildren(etree.Element)
    }


# Strict and transitional files differ in their namespaces.
def _name(element: Any) -> str:
    return "" if element is None else str(element.tag).rpartition("}")[2]


def _attribute(element: Any, name: str) -> str | None:
    return next((str(value) for key, value in element.items() if key.rpartition("}")[2] == name), None)
