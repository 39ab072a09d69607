"""How far a transcript is from the text that was to be said."""

import functools
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import regex
from rapidfuzz.distance import Levenshtein

from mlx_engines.g2p.text.frontend import FrontEnd
from mlx_engines.g2p.text.spelling.numerals import in_words

MAX_ERROR_RATE = 0.35  # speech at or above this did not say its text

# Written without spaces, or in Korean with spaces that writers place differently.
_BY_CHARACTER = frozenset({"zh", "yue", "ja", "ko", "th", "lo", "my", "km", "bo"})
_UNWRITTEN = regex.compile(r"['’ʼ\p{Cf}\u0640\u064b-\u065f\u0670\u05b0-\u05bd\u093c]")  # and optional vowel marks
# Spellings of one sound.
_VARIANTS = str.maketrans("ёأإآँ", "еاااं") | {code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)}
_WHOLE_NUMBER = regex.compile(r"\b[0-9]{1,15}\b")
_LONGEST_COMPOUND = 3


@dataclass(frozen=True)
class Score:
    errors: int  # substitutions, deletions and insertions
    length: int  # of the expected text
    unit: str  # "word" or "character"

    @property
    def rate(self) -> float:
        return self.errors / max(1, self.length)


def score(expected: str, heard: str, language: str) -> Score:
    """Both texts are first spelt out as for speech, so that "3" equals "three"."""
    wanted, got = units(expected, language), units(heard, language)
    if _base(language) in _BY_CHARACTER:
        return Score(Levenshtein.distance(wanted, got), len(wanted), "character")
    joined = _join_compounds(wanted, got), _join_compounds(got, wanted)
    return Score(min(Levenshtein.distance(wanted, got), Levenshtein.distance(*joined)), len(wanted), "word")


def units(text: str, language: str) -> list[str]:
    """The words, or characters, that `score` compares: no case and no punctuation."""
    base = _base(language)
    front_end = FrontEnd(language, max_chars=4000)
    segments = [*front_end.feed(text), *front_end.finish()]
    spoken = " ".join("".join(map(str, segment.parts)) for segment in segments)
    spoken = _WHOLE_NUMBER.sub(lambda match: _in_words(match[0], base), spoken)
    if base in ("tr", "az"):
        spoken = spoken.replace("I", "ı").replace("İ", "i")
    spoken = _UNWRITTEN.sub("", unicodedata.normalize("NFKC", spoken)).casefold().translate(_VARIANTS)
    if base in ("zh", "yue"):
        spoken = _simplifier()(spoken)
    found: list[str] = regex.findall(r"[\p{L}\p{N}]\p{M}*" if base in _BY_CHARACTER else r"[\p{L}\p{M}\p{N}]+", spoken)
    return found


def _base(language: str) -> str:
    return language.lower().replace("_", "-").partition("-")[0]


def _in_words(digits: str, language: str) -> str:
    """For the languages in which the front end leaves digits to the model."""
    try:
        return in_words(int(digits), language, "numbering")
    except Exception:  # the library has no rules for the language, and no common class for saying so
        return digits


@functools.cache
def _simplifier() -> Callable[[str], str]:
    """Whisper writes Mandarin in either script."""
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert


def _join_compounds(words: list[str], others: list[str]) -> list[str]:
    """Makes "light house" one word where the other text has "lighthouse": they sound alike."""
    known, joined, place = set(others), [], 0
    while place < len(words):
        size = next((n for n in range(_LONGEST_COMPOUND, 1, -1) if "".join(words[place : place + n]) in known), 1)
        joined.append("".join(words[place : place + size]))
        place += size
    return joined
