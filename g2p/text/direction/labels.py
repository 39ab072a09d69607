"""The name that opens a line of dialogue, as people type it: `ANN:`, `**Ann:**`, `[Ann]:`, `Ann (softly):`."""

import unicodedata

import regex

from mlx_engines.g2p.text.direction.cues import Cast, name_key

_ASIDE = r"(?: ?[*_]?[(（][^()（）\f]{0,80}[)）][*_]?)?"
# Bold may end before the colon, after it, or with the line.
_LABEL = rf"(?<bold>[*_]{{0,3}})\[?(?<name>NAME)\]?{_ASIDE}(?:(?P=bold){_ASIDE} ?[:：]| ?[:：](?:(?P=bold)| ))"
_LONGEST_STRANGER = 40


class Labels:
    def __init__(self, cast: Cast) -> None:
        self._cast = cast
        spellings = {unicodedata.normalize(form, name) for name in cast.names for form in ("NFC", "NFD")}
        names = "|".join(regex.escape(name, literal_spaces=True) for name in sorted(spellings))
        self._label = regex.compile("(?fi)" + _LABEL.replace("NAME", names.replace(" ", " +").replace("'", "['’]")))
        # Only a name in capitals or in bold, since prose too has colons.
        self._stranger = regex.compile(_LABEL.replace("NAME", r"\p{Lu}[\p{Lu} .]+|(?<=\*\*)\p{L}+(?: \p{L}+)?"))
        self._head: str | None = ""  # the start of a line that no name has opened

    def name(self, text: str) -> str | None:
        """If `text` is a whole label."""
        if not (match := self._label.fullmatch(text)):
            return None
        self._head = None
        return name_key(match["name"])

    def may_open(self, text: str) -> bool:
        return bool(self._label.fullmatch(text, partial=True))

    def watch(self, char: str) -> None:
        """Takes the text that is spoken, to tell of a name that the cast lacks."""
        if char in "\n\f":
            self._head = ""
        elif self._head is not None and len(self._head) < _LONGEST_STRANGER:
            self._head = (self._head + char).lstrip(" ")
            if char in ":：*_" and (match := self._stranger.fullmatch(self._head)):
                self._cast.warn(f"{match['name']!r} is not in the cast, so it is read as text, in the voice before it")
