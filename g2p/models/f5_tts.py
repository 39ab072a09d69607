"""F5-TTS reads characters, and for each Han character its pinyin. Its phonemes are those, written as `<ni2><hao3>`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from mlx_engines.g2p.languages.pinyin import library, word_splitter
from mlx_engines.g2p.types import Part, Phonemes, TokenizerFiles, Tokens

VOCABULARY_NAME = "vocabulary.json"
_UNKNOWN = 0  # the space, in every vocabulary that upstream's trainer accepts
_SUBSTITUTES = str.maketrans(";“”‘’", ",\"\"''")
_HAN_BYTES = 3

# Upstream cuts all text into words with jieba-rs. These patterns are what that does outside Han characters.
_RUN = re.compile(r"[\u4e00-\u9fd5A-Za-z0-9+#&._%-]+|.", re.DOTALL)
_DICTIONARY_TERM = re.compile(r"(AT&T|[Cc]\+\+|[Cc]#)")
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+(?:[._-][A-Za-z0-9]+)*%?|[^A-Za-z0-9]+")
_NEEDS_NO_SPACE = (" ", ":", "'", '"')
_HAS_PINYIN = re.compile(r"[〇\u3400-\u9fff\uf900-\ufaff]+")
_SYMBOL = re.compile(r"<(\+?)([a-z]{1,6}[1-4]?)>|(.)", re.DOTALL)

Symbol = tuple[str, int]  # a token, and the bytes of text that it stands for


@dataclass(frozen=True)
class SizedTokens(Tokens):
    """The length of speech is estimated from that of its text in UTF-8."""

    sizes: tuple[int, ...] = ()  # bytes for each id; 0 for a space that was put in


class F5Tokenizer:
    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens = tokens
        self._ids = {" ": _UNKNOWN} | {token: index for index, token in enumerate(tokens)}
        self.space = self._ids[" "]

    def encode(self, parts: Sequence[Part], language: str) -> SizedTokens:
        """A symbol that the vocabulary lacks is read as a space."""
        symbols: list[Symbol] = []
        for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
            written = "".join(part.symbols if isinstance(part, Phonemes) else part for part in run)
            symbols += _read_text(written) if is_text else _read_phonemes(written)
        words = [token for token, _ in symbols if token.isalnum()]
        unspoken = tuple(dict.fromkeys(token for token in words if token not in self._ids))
        if not any(token in self._ids for token in words):
            return SizedTokens((), "", unspoken)
        ids = tuple(self._ids.get(token, _UNKNOWN) for token, _ in symbols)
        return SizedTokens(ids, _written(symbols), unspoken, tuple(size for _, size in symbols))


def is_han(char: str) -> bool:
    """Upstream's range, which takes in Bopomofo."""
    return "\u3100" <= char <= "\u9fff"


def _read_text(text: str) -> Iterator[Symbol]:
    written = iter(text)
    last = " "
    for word in _words(text.translate(_SUBSTITUTES)):
        if word.isascii() and len(word) > 1 and last not in _NEEDS_NO_SPACE:
            yield " ", 0
        for char, last in zip(word, _readings(word), strict=True):
            if is_han(char):
                yield " ", 0
            yield last, len(next(written).encode(errors="replace"))


def _words(text: str) -> Iterator[str]:
    for run in _RUN.findall(text):
        words = [run] if run.isascii() or len(run) == 1 else word_splitter().cut(run)
        for is_ascii, group in groupby(words, str.isascii):
            neighbours = list(group)
            yield from _ascii_words("".join(neighbours)) if is_ascii else neighbours


def _ascii_words(text: str) -> Iterator[str]:
    for index, piece in enumerate(_DICTIONARY_TERM.split(text)):
        yield from [piece] if index % 2 else _ASCII_WORD.findall(piece)


def _readings(word: str) -> list[str]:
    """One for each character. Tones change with their neighbours only in a word that is all Han."""
    if not _HAS_PINYIN.search(word):
        return list(word)
    if not _HAS_PINYIN.fullmatch(word):
        return [reading for char in word for reading in _readings(char)]
    pypinyin = library("pypinyin")
    syllables: list[str] = pypinyin.lazy_pinyin(word, pypinyin.Style.TONE3, errors=list, tone_sandhi=True)
    return syllables


def _read_phonemes(phonemes: str) -> Iterator[Symbol]:
    for unspaced, syllable, char in _SYMBOL.findall(phonemes):
        if syllable and not unspaced:
            yield " ", 0
        yield (syllable, _HAN_BYTES) if syllable else (char, len(char.encode(errors="replace")))


def _written(symbols: Sequence[Symbol]) -> str:
    """The brackets of a syllable stand for the space before it. Upstream puts none before 〇, which is `<+ling2>`."""
    pieces: list[str] = []
    for before, (token, size) in pairwise([("", 0), *symbols]):
        if not (size == _HAN_BYTES and token.isascii() and token.isalnum()):
            pieces.append(token)
        elif before == (" ", 0):
            pieces[-1] = f"<{token}>"
        else:
            pieces.append(f"<+{token}>")
    return "".join(pieces)


def load(files: TokenizerFiles) -> F5Tokenizer:
    return F5Tokenizer(files.read_json(VOCABULARY_NAME)["tokens"])
