"""Finds the English words that are spelt alike and said differently, and chooses each one's reading."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from mlx_engines.g2p.languages.heteronyms.classes import class_of
from mlx_engines.g2p.languages.heteronyms.context import Context, Token
from mlx_engines.g2p.languages.heteronyms.senses import RULES, is_verb
from mlx_engines.g2p.languages.heteronyms.words import ENTRIES
from mlx_engines.g2p.types import Part, Phonemes

_TOKEN = re.compile(r"\w+(?:['’]\w+)*(?:(?<=s)['’](?= \w))?|(?<=\w)-(?=\w)|[^\w\s'’-]|-+")
_REACH = 16  # words and marks on each side
_UNKNOWN = Token("name", "noun")


@dataclass(frozen=True)
class Heteronym:
    start: int
    end: int
    sounds: str  # IPA, in General American
    other: str  # the reading that it does not have here


def find(parts: Sequence[Part]) -> list[list[Heteronym]]:
    """Those of each part. Given phonemes count as a noun."""
    tokens: list[Token] = []
    places: list[tuple[int, int, re.Match[str]]] = []
    for number, part in enumerate(parts):
        if isinstance(part, Phonemes):
            tokens.append(_UNKNOWN)
            continue
        for match in _TOKEN.finditer(part):
            word = match[0].lower().replace("’", "'")
            if word in ENTRIES:
                places.append((number, len(tokens), match))
            is_dash = word == "-" and not part[match.start() - 1 : match.start()].isalnum()
            tokens.append(Token(word, "stop" if is_dash else class_of(word), match[0].istitle()))
    found: list[list[Heteronym]] = [[] for _ in parts]
    for number, index, match in places:
        entry, left = ENTRIES[tokens[index].word], tokens[max(0, index - _REACH) : index]
        context = Context(entry, tokens[index], left[::-1], tokens[index + 1 : index + 1 + _REACH])
        is_second = RULES.get(entry.stem, is_verb)(context)
        found[number].append(Heteronym(*match.span(), entry.readings[is_second], entry.readings[not is_second]))
    return found


def with_phonemes(parts: Sequence[Part], notation: Callable[[str], str]) -> Iterator[Part]:
    """The parts with phonemes for each heteronym. `notation` turns IPA into the model's own symbols."""
    for part, heteronyms in zip(parts, find(parts), strict=True):
        if isinstance(part, Phonemes) or not heteronyms:
            yield part
            continue
        start = 0
        for heteronym in heteronyms:
            yield from filter(None, (part[start : heteronym.start], Phonemes(notation(heteronym.sounds))))
            start = heteronym.end
        yield from filter(None, [part[start:]])
