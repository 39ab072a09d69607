"""Finds direction in running text, a character at a time. Code, and what only looks alike, stays text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import regex

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.direction.cues import NARRATOR, Cast, Pause, Reading, name_key, pause_of, seconds
from mlx_engines.g2p.text.direction.labels import Labels
from mlx_engines.g2p.text.markdown import Event
from mlx_engines.g2p.text.spelling.rules import compiled
from mlx_engines.g2p.types import Break, Delivery

if TYPE_CHECKING:
    from mlx_engines.g2p.text.direction.ssml import Elements

Directed = Event | Delivery | Pause | Reading

_LONGEST = 4000  # of a tag
_BRACKETS = r"(?i)\[ ?(?:(?<pause>pause)|voice) ?[:：](?<value>[^\[\]\f]{0,200})\]"
_ATTRIBUTES = (
    r"""(?<attributes>(?:\s++[\w:.-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[“”][^“”<]*+[“”]|[^\s"'“”<>/]++)){0,30}+)"""
)
_END = r"\s*+(?<empty>/)?\s*+>"
_PROLOG = r"(?:<\?xml\s[^<>?]*+\?>\s*+)?(?:<!DOCTYPE speak[^<>]*+>\s*+)?"
# Outside a document, only with an attribute: <sub> is HTML's, and <voice> may be a mention of the tag.
_LOOSE = (
    rf"(?i)<(?:(?<name>voice|prosody|say-as|phoneme|lang|sub(?=\s++alias))(?=\s++[\w:-]++\s*+=)|(?<name>break)(?!>))"
    rf"{_ATTRIBUTES}{_END}|</(?<closed>voice|prosody|say-as|phoneme|lang|sub|break)>"
)
_LOOSE_OR_DOCUMENT = rf"{_LOOSE}|{_PROLOG}(?<document><speak(?:\s*+>|\s++[\w:]++\s*+=))"
_XML = (
    rf"<(?<name>\p{{L}}[\w:.-]*+){_ATTRIBUTES}{_END}|</(?<closed>[\w:.-]++)\s*+>"
    r"|(?<entity>&#?\w{1,31};)|(?<section><!--|<!\[CDATA\[|<\?)"
)
_SECTION_ENDS = {"<!--": "-->", "<![CDATA[": "]]>", "<?": "?>"}


class Director:
    """Takes the events of the text's blocks, and gives them back with cues in place of direction."""

    def __init__(self, cast: Cast) -> None:
        self.cast = cast
        self.own_voice = NARRATOR if NARRATOR in cast.names else None
        self.delivery = Delivery(self.own_voice)
        self.in_document = False  # within <speak>, where the text is XML and not Markdown
        self._labels = Labels(cast) if cast.names else None
        self._held: list[Event] = []
        self._text = ""  # of what is held
        self._section = ""  # the end of the comment or the CDATA that is open
        self._at_line_start = True
        self._in_ticks = self._in_block = self._has_elements = False
        self._last = ""

    @cached_property
    def _elements(self) -> "Elements":
        from mlx_engines.g2p.text.direction.ssml import Elements

        self._has_elements = True
        return Elements(self)

    def push(self, event: Event, in_code: bool = False) -> Sequence[Directed]:
        char = "\f" if isinstance(event, Break) else event[0]
        if not (self._held or self._section) and (in_code or not self._may_open(char)):
            return self._pass(event, char)
        self._held.append(event)
        self._text += char
        return self._continue_section() if self._section else self._try()

    def flush(self) -> list[Directed]:
        """What was held, as text. In a document, an open tag is waited for."""
        out: list[Directed] = []
        while self._held and not self.in_document:
            out += self._release()
        self._at_line_start = True
        return out

    def finish(self, *, opens_block: bool) -> list[Directed]:
        """At the end of the text, or the edge of a `Block`, in which only names count."""
        if self._section or (self.in_document and self._text.startswith("<")):
            cause = f"before its {self._section}" if self._section else f"within the tag {self._text.strip()!r:.60}"
            raise InputError(f"the SSML ends {cause}")
        self.in_document = False
        out = self.flush()
        self._in_block = opens_block
        return out + self._elements.finish() if self._has_elements else out

    def change(self, delivery: Delivery) -> list[Directed]:
        self.cast.style(delivery)
        changed, self.delivery = delivery != self.delivery, delivery
        return [delivery] if changed else []

    def voice(self, name: str) -> str | None:
        key = name_key(name)
        return key if key in self.cast.names else self.own_voice if key in ("", "default") else name.strip()

    def _may_open(self, char: str) -> bool:
        if self.in_document:
            return char in "<&["
        if self._labels and self._at_line_start and not char.isspace():
            return True
        return char in "<[" and not (self._in_block or self._in_ticks or self._last == "\\")

    def _try(self) -> Sequence[Directed]:
        text = self._text
        may_be_label = False
        if self._labels and self._at_line_start and not self.in_document:
            if name := self._labels.name(text):
                self._consume()
                self._at_line_start = False
                return [Break.SENTENCE, *self.change(replace(self.delivery, voice=name))]
            may_be_label = self._labels.may_open(text)
        match = None if self._in_block else compiled(self._pattern()).fullmatch(text, partial=True)
        if match and not match.partial:
            return self._brackets(match) if text[0] == "[" else self._markup(match)
        if (match or may_be_label) and len(text) < _LONGEST:
            return ()
        if self.in_document and regex.match(r"</?\p{L}", text):
            raise InputError(f"cannot read the SSML tag {text!r:.80}; check its quotes, and write a plain < as &lt;")
        return self._release()

    def _pattern(self) -> str:
        if self._text[0] == "[":
            return _BRACKETS
        return _XML if self.in_document else _LOOSE_OR_DOCUMENT if self._at_line_start else _LOOSE

    def _brackets(self, match: regex.Match[str]) -> Sequence[Directed]:
        tags = self.cast.style(self.delivery).tags
        is_engines = bool(tags and compiled(tags).fullmatch(match[0]))  # Fish takes any words in brackets
        out: list[Directed]
        if match["pause"]:
            if is_engines and seconds(match["value"]) is None:
                return self._release()
            out = [pause_of(match["value"], match[0])]
        else:
            try:
                out = self.change(replace(self.delivery, voice=self.voice(match["value"])))
            except InputError as error:
                if not is_engines:
                    raise InputError(f"{match[0]!r:.80}: {error}") from error
                self.cast.warn(f"{match[0]!r:.80} names no voice, so it goes to the model as a tag of its own")
                return self._release()
        self._consume()
        return out

    def _markup(self, match: regex.Match[str]) -> Sequence[Directed]:
        found = match.groupdict()
        if found["closed"] and not self.in_document and not self._elements.is_open(found["closed"]):
            return self._release()
        held = self._consume()
        if found.get("document"):  # its tag is read again, as XML
            self.in_document = True
            return [out for event in held[match.start("document") :] for out in self.push(event)]
        if found.get("section"):
            self._section = _SECTION_ENDS[match[0]]
            return ()
        spans = [event[1] for event in held if not isinstance(event, Break)]
        if found.get("entity"):
            return self._elements.entity(match[0], spans)
        if found["closed"]:
            return self._elements.close(found["closed"])
        opened = self._elements.open(found["name"], found["attributes"], match[0], spans)
        return opened + self._elements.close(found["name"]) if found["empty"] else opened

    def _continue_section(self) -> Sequence[Directed]:
        if self._text == self._section:
            self._section = ""
            self._consume()
        out: list[Directed] = []
        while not self._section.startswith(self._text):
            event, char, self._text = self._held.pop(0), self._text[0], self._text[1:]
            if self._section == "]]>":
                out += self._pass(event, char)
        return out

    def _consume(self) -> list[Event]:
        held, self._held, self._text = self._held, [], ""
        return held

    def _release(self) -> list[Directed]:
        char = self._text[0]
        first, *rest = self._consume()
        return [*self._pass(first, char), *(out for event in rest for out in self.push(event))]

    def _pass(self, event: Event, char: str) -> Sequence[Directed]:
        if char in "\n\f":
            self._at_line_start, self._in_ticks = True, False
        elif char != " ":
            self._at_line_start = False
            self._in_ticks ^= char == "`" and self._last != "`"
        self._last = char
        if self._labels and not self.in_document:
            self._labels.watch(char)
        return self._elements.text(event) if self._has_elements else (event,)
