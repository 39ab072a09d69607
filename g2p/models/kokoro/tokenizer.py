"""Kokoro's tokenizer: an id for each phoneme, mark and space, with a zero at both ends."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

from mlx_engines.g2p.models.kokoro import by_espeak
from mlx_engines.g2p.models.kokoro.english import EnglishReader
from mlx_engines.g2p.models.kokoro.japanese import JapaneseReader
from mlx_engines.g2p.models.kokoro.mandarin import MandarinReader
from mlx_engines.g2p.types import Part, Phonemes, TokenizerFiles, Tokens

_Reading = tuple[str, list[str]]  # phonemes, and what had to be left out
_english = cache(EnglishReader)


@cache
def _reader(language: str) -> Callable[[str], _Reading]:
    if language == "ja":
        return JapaneseReader()
    if language == "zh":
        return MandarinReader(lambda text: _english(False)([text]))
    return partial(by_espeak.read, language=language)


class KokoroTokenizer:
    from_ipa = staticmethod(by_espeak.from_ipa)

    def __init__(self, vocabulary: Mapping[str, int]) -> None:
        self._ids = vocabulary
        self.silent_ids = frozenset({0, *(id for symbol, id in vocabulary.items() if _is_silent(symbol))})

    def encode(self, parts: Sequence[Part], language: str) -> Tokens:
        parts = [self._as_typed(part) if isinstance(part, Phonemes) else part for part in parts]
        phonemes, unspoken = _read(parts, language)
        # What G2P itself makes and the model has no symbol for was left out of its training too.
        given = "".join(part.symbols for part in parts if isinstance(part, Phonemes))
        unspoken += [symbol for symbol in given if symbol not in self._ids and not symbol.isspace()]
        phonemes = " ".join("".join(own for own in phonemes if own in self._ids or own.isspace()).split())
        if all(map(_is_silent, phonemes)):
            return Tokens((), "", tuple(unspoken))
        return Tokens((0, *(self._ids[symbol] for symbol in phonemes), 0), phonemes, tuple(unspoken))

    def _as_typed(self, given: Phonemes) -> Phonemes:
        """The model has IPA's own g, and a nasal vowel as two symbols, but ç as one."""
        whole = unicodedata.normalize("NFC", given.symbols).replace("g", "ɡ")
        return Phonemes("".join(own if own in self._ids else unicodedata.normalize("NFD", own) for own in whole))


def _read(parts: Sequence[Part], language: str) -> _Reading:
    if language.startswith("en") and any(isinstance(part, str) for part in parts):
        return _english(language == "en-GB")(parts)
    readings = [(part.symbols, []) if isinstance(part, Phonemes) else _reader(language)(part) for part in parts]
    return "".join(phonemes for phonemes, _ in readings), [piece for _, unspoken in readings for piece in unspoken]


def _is_silent(symbol: str) -> bool:
    return unicodedata.category(symbol[:1] or " ")[0] in "PZ"


def load(files: TokenizerFiles) -> KokoroTokenizer:
    return KokoroTokenizer(files.read_json("tokenizer.json")["vocab"])
