"""What SSML's elements do, by the W3C's version 1.1. Nothing that they name is fetched."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import regex

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.direction.cues import Pause, Reading, pause_of
from mlx_engines.g2p.text.direction.ipa import plain_ipa
from mlx_engines.g2p.text.direction.say_as import say_as
from mlx_engines.g2p.text.located import Char, Located
from mlx_engines.g2p.text.markdown import Event
from mlx_engines.g2p.types import Break, Delivery, Part, Phonemes, Span

if TYPE_CHECKING:
    from mlx_engines.g2p.text.direction.director import Directed, Director

_ATTRIBUTE = regex.compile(r"""([\w:.-]+)\s*=\s*(?|"([^"]*)"|'([^']*)'|[“”]([^“”]*)[“”]|(\S+))""")
_RATE = regex.compile(r"(?<sign>[+-])?(?<number>[0-9]+\.?[0-9]*|\.[0-9]+) ?(?<percent>%)?")
_STRENGTHS = {"none": 0, "x-weak": 0.1, "weak": 0.2, "medium": 0.4, "strong": 0.7, "x-strong": 1.2}  # seconds
_RATES = {"x-slow": 0.5, "slow": 0.75, "medium": 1, "default": 1, "fast": 1.25, "x-fast": 1.75}
_BREAKS = {"speak": Break.SENTENCE, "s": Break.SENTENCE, "p": Break.PARAGRAPH}
_READINGS = {"sub": "alias", "phoneme": "ph", "say-as": "interpret-as"}  # with the attribute that each needs
_SILENT = ("desc", "metadata")
_KNOWN = (*_BREAKS, *_READINGS, *_SILENT, "voice", "prosody", "lang", "mark", "meta", "token", "w")
_DEEPEST = 100
_LONGEST_READING = 500


@dataclass(frozen=True)
class _Element:
    name: str
    attributes: dict[str, str]
    tag: Located
    outside: Delivery


class Elements:
    """Serves one text. An element that is left open ends with the one around it."""

    def __init__(self, director: "Director") -> None:
        self._director = director
        self._open: list[_Element] = []
        self._reading: _Element | None = None
        self._content: list[Char] = []  # of that one
        self._silences = 0  # open elements whose text is not for speaking
        self._after_break = False

    def is_open(self, name: str) -> bool:
        name = name.lower()
        return self._after_break if name == "break" else any(element.name == name for element in self._open)

    def text(self, event: Event) -> list["Directed"]:
        self._after_break = False
        if isinstance(event, Break) or not (self._silences or self._reading):
            return [event]
        if self._reading:
            self._content.append(event)
            if len(self._content) > _LONGEST_READING:
                name = self._reading.name
                raise InputError(f"<{name}> may hold {_LONGEST_READING} characters at most; end it with </{name}>")
        return []

    def entity(self, written: str, spans: Sequence[Span]) -> list["Directed"]:
        text = regex.sub(r"\s", " ", html.unescape(written))
        return [
            out for char in Located.standing_for(text, (spans[0][0], spans[-1][1])).chars() for out in self.text(char)
        ]

    def open(self, name: str, written: str, tag: str, spans: Sequence[Span]) -> list["Directed"]:
        name = name.lower()
        attributes = {key.lower(): " ".join(html.unescape(value).split()) for key, value in _ATTRIBUTE.findall(written)}
        if self._silences or self._reading:
            return []
        if name == "break":
            self._after_break = True
            return [_pause(attributes, tag)]
        if name not in _KNOWN:
            self._ignore(f"<{name:.40}>")
            return []
        if len(self._open) == _DEEPEST:
            raise InputError(f"the SSML has over {_DEEPEST} elements open at once; end each, as with </{name}>")
        element = _Element(name, attributes, Located(tag, spans), self._director.delivery)
        self._open.append(element)
        self._silences += name in _SILENT
        if name in _READINGS:
            if _READINGS[name] not in attributes:
                raise InputError(f"{tag!r:.80} needs the attribute {_READINGS[name]}")
            self._reading = element
        return [*_breaks(name), *self._deliver(element)]

    def close(self, name: str) -> list["Directed"]:
        name, out = name.lower(), []
        if name == "break" or not self.is_open(name):
            return []
        while True:
            element = self._open.pop()
            if element is self._reading:
                out += self._read(element)
            self._silences -= element.name in _SILENT
            out += _breaks(element.name)
            if element.name in ("speak", "voice"):
                out += self._director.change(element.outside)
            else:  # a voice that was named within it goes on
                out += self._director.change(replace(element.outside, voice=self._director.delivery.voice))
            if element.name == "speak":
                self._director.in_document = self.is_open("speak")
            if element.name == name:
                return out

    def finish(self) -> list["Directed"]:
        if self._reading:
            raise InputError(f"{self._reading.tag.text!r:.80} is never ended; add </{self._reading.name}>")
        return self.close(self._open[0].name) + self.finish() if self._open else []

    def _deliver(self, element: _Element) -> list["Directed"]:
        attributes, delivery = element.attributes, element.outside
        if language := attributes.get("xml:lang"):
            delivery = replace(delivery, language=language)
        if element.name == "voice" and "name" in attributes:
            return self._choose(delivery, attributes["name"], element.tag.text)
        if element.name == "prosody" and "rate" in attributes:
            delivery = replace(delivery, rate=_rate(attributes["rate"], delivery.rate))
        if element.name in ("voice", "prosody"):
            for name in sorted(attributes.keys() - {"rate", "xml:lang"}):
                self._ignore(f"{name:.40} in <{element.name}>")
        return self._director.change(delivery)

    def _choose(self, delivery: Delivery, names: str, tag: str) -> list["Directed"]:
        """One name, which may have spaces, or else several in order of preference."""
        errors = []
        for name in dict.fromkeys([names, *names.split()[:8]]):
            try:
                return self._director.change(replace(delivery, voice=self._director.voice(name)))
            except InputError as error:
                errors.append(error)
        raise InputError(f"{tag!r:.80}: {errors[0]}") from errors[0]

    def _read(self, element: _Element) -> list["Directed"]:
        content, self._content, self._reading = self._content, [], None
        whole = Located("".join(char for char, _ in content).replace("\n", " "), [span for _, span in content])
        written = whole.fold_spaces()
        if (said := self._said(element, written.text)) is None:
            return list(content)
        if not written.text:  # the attribute's own text stands in
            text = element.attributes[_READINGS[element.name]][:_LONGEST_READING]
            return [Reading(Located(text, element.tag.spans[: len(text)]), said)]
        before, after = ([char] if char[0] in " \n" else [] for char in (content[0], content[-1]))
        return [*before, Reading(written, said), *after]

    def _said(self, element: _Element, text: str) -> Part | None:
        """None where the text is to be read as it stands."""
        attributes, style = element.attributes, self._director.cast.style(self._director.delivery)
        if element.name == "sub":
            return attributes["alias"]
        if element.name == "phoneme":
            is_ipa = attributes.get("alphabet", "ipa").lower() == "ipa"
            if is_ipa and (symbols := style.from_ipa(plain_ipa(attributes["ph"], text, style.language))):
                return Phonemes(symbols)
            self._ignore("<phoneme> for a model that reads no IPA" if is_ipa else "<phoneme> in any alphabet but IPA")
            return None
        kind = attributes["interpret-as"].lower()
        said = say_as(text, kind, attributes.get("format", "").lower(), style.language) if text else None
        if said is None:
            self._director.cast.warn(f"cannot say {text!r:.40} as {kind!r:.40}, so it is read as any other text")
        return said

    def _ignore(self, what: str) -> None:
        self._director.cast.warn(f"SSML's {what} has no effect; the text is read without it")


def _breaks(name: str) -> list["Directed"]:
    return [_BREAKS[name]] if name in _BREAKS else []


def _pause(attributes: dict[str, str], tag: str) -> Pause:
    if "time" in attributes:
        return pause_of(attributes["time"], tag)
    strength = attributes.get("strength", "medium").lower()
    if strength not in _STRENGTHS:
        raise InputError(f"{tag!r:.80} must have a strength from {', '.join(_STRENGTHS)}")
    return Pause(_STRENGTHS[strength], cuts=strength != "none")


def _rate(written: str, current: float) -> float:
    """A multiple of the voice's usual rate. With a sign, as version 1.0 allows, a change to the current one."""
    if written.lower() in _RATES:
        return _RATES[written.lower()]
    if not (match := _RATE.fullmatch(written)):
        raise InputError(f"a rate is a percentage or one of {', '.join(_RATES)}, not {written!r:.40}")
    amount = min(float(match["number"]) / (100 if match["percent"] else 1), 100)
    return current * max(1 + amount if match["sign"] == "+" else 1 - amount, 0) if match["sign"] else amount
