"""Where Whisper's tokens make words."""

import itertools
from collections.abc import Iterator, Sequence

import regex

from mlx_engines.audio.words import Word
from mlx_engines.g2p.models.whisper import Subwords

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_OPENS_WORD = regex.compile(r"[\p{L}\p{N}\p{Ps}\p{Pi}]")
_CLOSING = regex.compile(r"\s*[\p{Pe}\p{Pf}.,;:!?…%]+\s*")


def is_unspaced(character: str) -> bool:
    """Whether its script puts no spaces between words."""
    return bool(_UNSPACED.match(character))


def timed_words(tokens: Sequence[int], bounds: Sequence[float], subwords: Subwords) -> tuple[Word, ...]:
    """`bounds` has each token's start, and the last one's end. Without spaces, each subword stands for a word."""
    texts: list[str] = []
    firsts: list[int] = []
    for first, piece in _whole_characters(tokens, subwords):
        if texts and not _begins_word(texts[-1], piece):
            texts[-1] += piece
        else:
            texts.append(piece)
            firsts.append(first)
    edges = itertools.pairwise([*firsts, len(tokens)])
    return tuple(Word(text.strip(), bounds[a], bounds[b]) for text, (a, b) in zip(texts, edges, strict=True))


def _whole_characters(tokens: Sequence[int], subwords: Subwords) -> Iterator[tuple[int, str]]:
    """The shortest runs of tokens that do not cut a character's bytes apart: the place of each, and its text."""
    left, first = subwords.text(tokens), 0
    for last in range(1, len(tokens) + 1):
        if left.startswith(piece := subwords.text(tokens[first:last])):
            yield first, piece
            left, first = left[len(piece) :], last


def _begins_word(word: str, piece: str) -> bool:
    """Punctuation stays with a word, even where French sets it off by a space."""
    letters = [character for character in word if character.isalnum()]
    if not letters or not piece.strip() or _CLOSING.fullmatch(piece):
        return False
    if piece[0].isspace() or word[-1].isspace():
        return True
    return bool(_OPENS_WORD.match(piece)) and any(map(is_unspaced, letters[-1] + piece))
