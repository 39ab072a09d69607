"""Mandarin: words by jieba, pinyin by pypinyin, then each syllable's phonemes and its tone."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from mlx_engines.g2p.languages.pinyin import Pinyin, library, word_splitter
from mlx_engines.g2p.models.magpie.alphabets import LATIN
from mlx_engines.g2p.models.magpie.reading import CASES, Dropped, Read, damaged, read_lines

TONES = "12345"


def read_syllables(options: Mapping[str, Any], read: Read) -> dict[str, list[str]]:
    (reference,) = options["dictionaries"]
    recase, syllables = CASES[options["phoneme_case"]], {}
    for line in read_lines(read, reference):
        if line.strip() and not line.startswith(";;;"):
            syllable, *columns = line.split("\t")
            if not columns:
                raise damaged(reference, f"{syllable[:40]!r} has no pronunciation")
            syllables[syllable.lower()] = [options["phoneme_prefix"] + sound for sound in recase(columns[0]).split()]
    if not syllables:
        raise damaged(reference, "it has no entries")
    return syllables


@cache
def _cedict_pinyin() -> Pinyin:
    """Outside pypinyin's phrases, a character has CC-CEDICT's reading."""
    phrases = library("pypinyin.constants").PHRASES_DICT
    cedict = library("pypinyin_dict.pinyin_data.cc_cedict").pinyin_dict

    def prefer_cedict(han: str, heteronym: bool, pinyin: list[list[str]], **_: object) -> list[list[str]]:
        if han in phrases:
            return pinyin
        return [cedict[ord(c)].split(",") if ord(c) in cedict else usual for c, usual in zip(han, pinyin, strict=True)]

    reader = Pinyin()
    reader.converter.post_pinyin = prefer_cedict
    return reader


class MandarinReader:
    def __init__(self, options: Mapping[str, Any], read: Read) -> None:
        self._split, self._pinyin = word_splitter().cut, _cedict_pinyin()
        self._options = options
        self._syllables = read_syllables(options, read)

    def __call__(self, text: str) -> Iterator[str | Dropped]:
        options = self._options
        text = CASES[options["case"]](text)
        for word in self._split(text) if options["split_words"] else [text]:
            for character, pinyin in zip(word, self._pinyin(word), strict=True):
                syllable, tone = pinyin[:-1], pinyin[-1]
                if tone not in TONES:
                    yield options["prefix"] + tone if tone in LATIN[options["case"]] else pinyin
                elif syllable in self._syllables:
                    yield from self._syllables[syllable]
                    yield options["tone_prefix"] + tone
                else:
                    yield Dropped(character)
