"""The smallest stretches of a normalised sentence, and how they group into the source's words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from mlx_engines.g2p.text.characters import has_speech, is_unspaced

_OPENS = regex.compile(r"[\p{Ps}\p{Pi}]").match


class Unit(NamedTuple):
    """A stretch that is not cut unless it must be: a grapheme, a number in words, a lexicon's entry.

    The sources of a sentence's units, joined, are the sentence.
    """

    source: str
    spoken: str
    phonemic: bool = False
    unspoken: str = ""
    continues: bool = False  # a later part of a unit that had to be cut


def by_word(units: Sequence[Unit]) -> Iterator[Sequence[Unit]]:
    """Splits at the source's spaces, and between the characters of a script that has none. Punctuation stays on."""
    start = 0
    has_text = False
    last_spoken = ""  # the source of the last unit in this word that is more than punctuation
    after_space = False
    for index, unit in enumerate(units):
        if text := unit.source.strip(" "):
            speaks = has_speech(text) or has_speech(unit.spoken)
            spaced = after_space or unit.source[0] == " "
            unspaced = last_spoken and (speaks or _OPENS(text)) and (is_unspaced(last_spoken) or is_unspaced(text))
            if has_text and not unit.continues and (spaced or unspaced):
                yield units[start:index]
                start, last_spoken = index, ""
            has_text = True
            if speaks:
                last_spoken = text
        if unit.source:
            after_space = unit.source[-1] == " "
    yield units[start:]
