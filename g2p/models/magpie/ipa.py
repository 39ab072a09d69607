"""Dictionary look-up for English, Spanish, German, Portuguese and Hindi. An unknown word is given as its letters."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from mlx_engines.g2p.models.magpie.reading import CASES, Dropped, Read, compose, damaged, read_lines

# Latin-1; Devanagari without its dandas; Bengali, Gujarati, Tamil, Telugu and Kannada; Hangul.
_LETTERS = "A-Za-zÀ-ÖØ-öø-ÿ\u0900-\u0963\u0966-\u09ff\u0a80-\u0aff\u0b80-\u0cff\u1100-\u11ff\u3130-\u318f\uac00-\ud7a3"
_ALPHANUMERIC = re.compile(rf"[{_LETTERS}\d]")
_HEADWORD = re.compile(f"[{_LETTERS}']")
_VARIANT = re.compile(r"\([0-9]+\)")
_NO_STRESS = str.maketrans("", "", "ˈˌ")
_STRAIGHT_QUOTES = str.maketrans("’“”", '\'""')


def _read_entries(options: Mapping[str, Any], read: Read) -> dict[str, list[str]]:
    entries: dict[str, list[str]] = {}
    for reference in options["dictionaries"]:
        for line in read_lines(read, reference):
            line = unicodedata.normalize("NFC", line)
            if not _HEADWORD.match(line):
                continue
            word, *sounds = line.split()
            if not sounds:
                raise damaged(reference, f"{word[:40]!r} has no pronunciation")
            pronunciation = "".join(sounds) if options["stresses"] else "".join(sounds).translate(_NO_STRESS)
            entries.setdefault(_VARIANT.sub("", word) if "(" in word else word, []).append(pronunciation)
    if not entries:
        raise damaged(", ".join(options["dictionaries"]), "it has no entries")
    return entries


def inventory(options: Mapping[str, Any], read: Read) -> set[str]:
    """Every symbol that the dictionary uses, in its pronunciations and, as letters, in its words."""
    entries = _read_entries(options, read)
    symbols = set("".join(sounds for readings in entries.values() for sounds in readings))
    if options["letters"]:
        letters = set("".join(map(CASES[options["case"]], entries)))
        symbols.update(options["prefix"] + letter for letter in letters if _ALPHANUMERIC.match(letter))
    return symbols


class IpaReader:
    def __init__(self, options: Mapping[str, Any], read: Read) -> None:
        self._english = options["locale"] == "en-US"
        self._strip_accents = options["strip_accents"]
        self._recase = CASES[options["case"]]
        self._mixed_case = options["case"] == "mixed"
        self._prefix: str = options["prefix"]
        letter = "A-Za-z" if self._english else _LETTERS
        self._chunks = re.compile(rf"([{letter}](?:[{letter}'-]*[{letter}])?)|\|([^|]*)\||[^{letter}|]+|\|")

        listed = [line.rstrip() for name in options["heteronyms"] for line in read_lines(read, name)]
        self._heteronyms = set(map(self._recase, listed))
        self._sounds: dict[str, str | None] = {}  # None for a word whose readings are not to be chosen between
        for word, readings in _read_entries(options, read).items():
            sounds = None if options["skip_ambiguous"] and len(readings) > 1 else readings[0]
            self._sounds[self._recase(word)] = sounds
            if self._mixed_case:
                self._sounds[word.upper()] = sounds

    def __call__(self, text: str) -> Iterator[str | Dropped]:
        if self._strip_accents:
            bare = "".join(c for c in unicodedata.normalize("NFD", text) if unicodedata.category(c) != "Mn")
            text = bare.translate(_STRAIGHT_QUOTES)
        for chunk in self._chunks.finditer(compose(text)):
            word, verbatim = chunk.groups()
            if verbatim is not None:  # NeMo's notation for symbols between bars
                yield from (self._prefix + symbol for symbol in verbatim.split(" "))
            else:
                yield from self._chunk(word.lower() if word and self._english else chunk[0])

    def _chunk(self, text: str) -> Iterator[str]:
        """A word, or all that stands between two words."""
        if (whole := self._look_up(text)) is not None:
            yield from whole
            return
        for index, piece in enumerate(text.split("-")):
            if index:
                yield "-"
            found = self._look_up(piece)
            yield from self._spell(self._headword(piece)) if found is None else found

    def _headword(self, word: str) -> str:
        in_capitals = self._mixed_case and word not in self._sounds and word.upper() in self._sounds
        return word.upper() if in_capitals else word

    def _spell(self, word: str) -> list[str]:
        return [self._prefix + letter for letter in self._recase(word)]

    def _look_up(self, word: str) -> list[str] | None:
        cased = self._recase(word)
        if not _ALPHANUMERIC.search(cased):
            return list(cased)
        if cased in self._heteronyms:  # the model chooses the reading from the context
            return self._spell(word)
        sounds = self._inflected(cased) if self._english else None
        if sounds is None:
            sounds = self._sounds.get(self._headword(cased))
        return None if sounds is None else list(sounds)

    def _inflected(self, word: str) -> str | None:
        """An English possessive or plural that the dictionary lacks, from its stem."""
        if word in self._sounds or word.upper() in self._sounds:
            return None
        for suffix in ("'S", "S"):
            stem = word[: -len(suffix)]
            if word[-len(suffix) :] not in (suffix, suffix.lower()) or not stem:
                continue
            sounds = self._sounds.get(stem if stem in self._sounds else stem.upper())
            if sounds is not None:
                return sounds + ("s" if stem[-1] in "Tt" else "ɪz" if stem[-1] in "Ss" and suffix == "'S" else "z")
        return None
