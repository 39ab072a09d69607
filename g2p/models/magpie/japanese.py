"""Japanese: Open JTalk's readings as katakana, with a pitch digit (0 low, 1 high) before each mora."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from mlx_engines.g2p.languages.open_jtalk import CONTROL, OpenJTalk
from mlx_engines.g2p.models.magpie.alphabets import LATIN, punctuation
from mlx_engines.g2p.models.magpie.reading import CASES, Dropped

_MORA = re.compile("[ア-ヴ][ァィゥェォャュョヮ]?|[ァヵヶー]")
_PUNCTUATION = frozenset(punctuation("ja-JP"))


def _pitched(phrase: list[dict[str, Any]]) -> Iterator[str]:
    """An accent phrase starts low unless its first mora has the accent, and falls after the accent, if it has one."""
    if not phrase:
        return
    accent = next((word for word in phrase if word["chain_flag"] != 1), phrase[0])["acc"]
    moras = [mora for word in phrase for mora in _MORA.findall(word["pron"])]
    for position, mora in enumerate(moras, 1):
        high = accent == 1 if position == 1 else accent == 0 or position <= accent
        yield str(int(high))
        yield from mora


class JapaneseReader:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._recase = CASES[options["case"]]
        self._letters = frozenset(LATIN[options["case"]])
        self._jtalk = OpenJTalk()

    def __call__(self, text: str) -> Iterator[str | Dropped]:
        yield from map(Dropped, CONTROL.findall(text))
        for piece, words in self._jtalk.analyse(self._recase(text.lower())):
            yield from self._symbols(words, piece)

    def _symbols(self, words: list[dict[str, Any]], text: str) -> Iterator[str | Dropped]:
        phrase: list[dict[str, Any]] = []
        for word, following in zip(words, [*words[1:], None], strict=False):
            written = unicodedata.normalize("NFKC", word["string"])
            dropped = Dropped(word["string"] if word["string"] in text else written)
            is_latin = word["pos"] == "フィラー" and bool(written) and self._letters.issuperset(written)
            is_symbol = word["pos"] in ("記号", "補助記号") and word["pos_group1"] != "アルファベット"
            if is_latin or is_symbol:
                yield from _pitched(phrase)
                phrase = []
                if is_latin:  # a word that the dictionary lacks
                    yield from written
                elif written in _PUNCTUATION:
                    yield written
                else:
                    yield from (" ", dropped)
            elif word["pron"] and word["mora_size"]:
                phrase.append(word)
                if following is None or following["chain_flag"] != 1:
                    yield from _pitched(phrase)
                    phrase = []
            elif written.strip():
                yield from (" ", dropped)
        yield from _pitched(phrase)
