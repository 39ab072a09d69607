"""A user's own pronunciations."""

import os
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import regex

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.characters import UNSPACED, clean_text
from mlx_engines.g2p.text.lexicon_file import entries
from mlx_engines.g2p.types import Part, Phonemes

_LONGEST_ENTRY = 200
_FORMAT = "write 'word = respelling' or 'word = /phonemes/'"
_LETTER = rf"(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}])"
# Within a word, a contraction other than 's, or a number. Korean particles are written on to their word.
_INSIDE_WORD = regex.compile(
    rf"(?<={_LETTER})(?!\p{{Hangul}}){_LETTER}|(?<=\p{{Hangul}})\p{{Hangul}}|\p{{M}}"
    rf"|(?<=n)['’]t\b|(?<=\p{{Latin}}['’])(?:[tsdm]|ll|re|ve)\b|(?<=\d)[.,]\d|(?<=\d[.,])\d"
)
_HANGUL = regex.compile(r"\p{Hangul}")
_STOP = regex.compile(r"[\p{Sentence_Terminal}…]+")


@dataclass
class _Node:
    children: dict[str, "_Node"] = field(default_factory=dict)
    entries: dict[str, Part] = field(default_factory=dict)  # by spelling, as they differ only in case


def _fold(text: str) -> str:
    """Lower case of the same length."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


class Lexicon:
    """An entry in lower case matches in any case. One with a capital matches only as written, and wins."""

    def __init__(self) -> None:
        self._root = _Node()
        self._after_stop: dict[str, set[str]] = {}
        self._stop_lengths: set[int] = set()

    @classmethod
    def load(cls, source: str | os.PathLike[str] | Mapping[str, str]) -> "Lexicon":
        """From a mapping, or a text file of `word or phrase = respelling` and `word = /phonemes/` lines."""
        lexicon = cls()
        if isinstance(source, Mapping):
            for word, reading in source.items():
                if not isinstance(word, str) or not isinstance(reading, str):
                    raise InputError(f"lexicon entry {word!r} is not text; map each word to a string")
                lexicon._add(word, reading, f"lexicon entry {word!r}")
            return lexicon
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"a lexicon cannot be a {type(source).__name__}; give a file's path or a mapping")
        for word, reading, where in entries(source):
            lexicon._add(word, reading, where)
        return lexicon

    def _add(self, word: str, reading: str, where: str) -> None:
        word, reading = " ".join(word.split()), " ".join(reading.split())
        plain = " ".join(clean_text(word).split())
        if not plain or not reading.strip("/ "):
            raise InputError(f"{where}: a word or its pronunciation is missing; {_FORMAT}")
        if reading.startswith("/") != reading.endswith("/"):
            raise InputError(f"{where}: phonemes need a slash on each side; {_FORMAT}")
        if len(word) > _LONGEST_ENTRY:
            raise InputError(f"{where}: the phrase is over {_LONGEST_ENTRY} characters long; shorten it")
        part: Part = Phonemes(reading[1:-1].strip()) if reading.startswith("/") else reading
        # Text that is not normalised keeps its curly apostrophes and its decomposed accents.
        for spelling in {word, plain, plain.replace("'", "’"), unicodedata.normalize("NFD", plain)}:
            folded, node = _fold(spelling), self._root
            for char in folded:
                node = node.children.setdefault(char, _Node())
            if node.entries.setdefault(spelling, part) != part:
                raise InputError(f"{where}: {word!r} already has another pronunciation; keep one of them")
            for stop in _STOP.finditer(folded):
                self._after_stop.setdefault(folded[: stop.end()], set()).add(folded[stop.end() :])
                self._stop_lengths.add(stop.end())

    def find(self, text: str) -> Iterator[tuple[int, int, Part]]:
        """The start, end and reading of each match, from the left, the longest first."""
        folded, start = _fold(text), 0
        while start < len(text):
            found, node = None, self._root
            if folded[start] in node.children and not _INSIDE_WORD.match(text, start):
                for end in range(start + 1, len(text) + 1):
                    if folded[end - 1] not in node.children:
                        break
                    node = node.children[folded[end - 1]]
                    written = text[start:end]
                    part = node.entries.get(written) or node.entries.get(written.lower())
                    if part and (not _INSIDE_WORD.match(text, end) or _HANGUL.match(text, end)):
                        found = start, end, part
            if found:
                yield found
            start = found[1] if found else start + 1

    def continuations(self, text: str) -> set[str]:
        """For text that ends in a stop: the rest, in lower case, of each entry that the stop could belong to."""
        rests: set[str] = set()
        for length in self._stop_lengths:
            if length <= len(text) and not _INSIDE_WORD.match(text, len(text) - length):
                rests |= self._after_stop.get(_fold(text[-length:]), set())
        return rests


def read_lexicon(path: str | os.PathLike[str]) -> dict[str, str]:
    """A lexicon's file, checked, as a dict to add to or to give as `lexicon`."""
    lexicon, readings = Lexicon(), {}
    for word, reading, where in entries(path):
        lexicon._add(word, reading, where)
        readings[word] = reading
    return readings
