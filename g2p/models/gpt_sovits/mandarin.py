"""Mandarin: pinyin for each character, tone changes within words, then an initial and a final for each syllable."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from mlx_engines.g2p.languages.pinyin import Pinyin, library, word_splitter
from mlx_engines.g2p.models.gpt_sovits import han
from mlx_engines.g2p.models.gpt_sovits.mandarin_words import READINGS
from mlx_engines.g2p.models.gpt_sovits.reading import Reading, single_marks
from mlx_engines.g2p.models.gpt_sovits.symbols import IDS, MARKS
from mlx_engines.g2p.models.gpt_sovits.tones import Word, change_tones, erhua_tone, tone_groups

# A clause in simplified characters to the pinyin of each, such as `hang2`, or None to leave it to pypinyin.
Polyphones = Callable[[str], Sequence[str | None]]

_CLAUSE = re.compile(r"[^!?…,.]*[!?…,.]|.+")
_SYLLABLE = re.compile(r"([zcs]h|[bcdfghjklmnpqrstwxyz]?)([aeiouv][a-z]*)")
_HUMS = str.maketrans("嗯呣", "恩母")  # the table has no syllable without a vowel
_IRREGULAR = {"ye": ("y", "E"), "yan": ("y", "En"), "yo": ("OO", "o")}


@cache
def _tagger() -> Any:
    return library("jieba.posseg").POSTokenizer(word_splitter())


def _phones(syllable: str, tone: int) -> list[str]:
    """Empty for what the table cannot spell."""
    if not (match := _SYLLABLE.fullmatch(syllable)):
        return []
    initial, final = _IRREGULAR.get(syllable, match.groups())
    if initial in ("j", "q", "x", "y") and final[0] == "u":
        final = "v" + final[1:]
    elif final == "i":
        final = "i0" if initial in ("z", "c", "s") else "ir" if initial in ("zh", "ch", "sh", "r") else final
    phones = [initial or final[0].upper() * 2, f"{final}{tone}"]
    return phones if all(phone in IDS for phone in phones) else []


def _tone(syllable: str) -> int:
    return int(syllable[-1]) if syllable[-1] in "12345" else 0


class MandarinReader:
    """For v1, each word is read as pypinyin reads it alone, and 儿 keeps its own tone."""

    def __init__(self, polyphones: Polyphones | None, *, is_v1: bool = False) -> None:
        self._is_v1 = is_v1
        self._polyphones = polyphones
        self._pinyin, self._tagger, self._splitter = Pinyin(), _tagger(), word_splitter()
        self._phrases = library("pypinyin.constants").PHRASES_DICT

    def __call__(self, text: str) -> Reading:
        text, unspoken = han.clean(text)
        reading = Reading(unspoken=unspoken)
        for clause in _CLAUSE.findall(single_marks(text.translate(_HUMS))):
            for character, syllable, tone in self._syllables(clause):
                if phones := [character] if character in MARKS else _phones(syllable, tone):
                    reading.phones += phones
                    reading.characters.append((character, len(phones)))
                else:
                    reading.unspoken.append(character)
        return reading

    def _syllables(self, clause: str) -> Iterator[tuple[str, str, int]]:
        in_context = self._pinyin(clause)
        if self._polyphones:
            in_context = [chosen or usual for chosen, usual in zip(self._polyphones(clause), in_context, strict=True)]
        words = (Word(*pair) for pair in self._tagger.cut(clause))
        start = 0
        for group in tone_groups(words, lambda word: [_tone(syllable) for syllable in self._pinyin(word)]):
            text = group.text
            usual = in_context[start : start + len(text)]
            syllables = self._pinyin(text) if self._is_v1 else self._corrected(text, usual)
            start += len(text)
            tones = [_tone(syllable) for syllable in syllables]
            change_tones(group, tones, self._cut(text))
            if text[-1] == "儿" and syllables[-1][:-1] == "er" and not self._is_v1:
                tones[-1] = erhua_tone(group, tones)
            yield from zip(text, (syllable[:-1] for syllable in syllables), tones, strict=True)

    def _corrected(self, word: str, syllables: list[str]) -> list[str]:
        """A word that a dictionary has is read its way, whatever the context suggested."""
        if word in READINGS:
            return READINGS[word]
        if word in self._phrases:
            return self._pinyin(word)
        return [READINGS.get(character, [usual])[0] for character, usual in zip(word, syllables, strict=True)]

    def _cut(self, word: str) -> int:
        shortest = min(self._splitter.cut_for_search(word), key=len)
        return len(shortest) if word.startswith(shortest) else len(word) - len(shortest)
