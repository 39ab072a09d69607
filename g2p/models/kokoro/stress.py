"""Stress marks in misaki's spelling, where a mark stands right before its vowel."""

import re

PRIMARY, SECONDARY = "ˈ", "ˌ"
VOWELS = "AIOQWYaiuæɑɒɔəɛɜɪʊʌᵻ"  # capitals are diphthongs
_VOWEL = re.compile(f"(?=[{VOWELS}])")
_HEAVY = "AIOQWYʤʧ"


def at_least_secondary(phonemes: str) -> str:
    return phonemes if PRIMARY in phonemes or SECONDARY in phonemes else _VOWEL.sub(SECONDARY, phonemes, count=1)


def emphasised(phonemes: str) -> str:
    return phonemes if PRIMARY in phonemes else at_least_secondary(phonemes).replace(SECONDARY, PRIMARY)


def weakened(phonemes: str) -> str:
    return phonemes.replace(SECONDARY, "").replace(PRIMARY, SECONDARY) if PRIMARY in phonemes else phonemes


def compound(pieces: list[str], *, starts_with_a_letter: bool) -> str:
    """Where most pieces have a main stress, the lighter half loses it. In "e-mail", the letter keeps it."""
    if len(pieces) == 2 and starts_with_a_letter:
        return pieces[0] + weakened(pieces[1])
    if sum(PRIMARY in piece for piece in pieces) <= (len(pieces) + 1) // 2:
        return "".join(pieces)
    weights = [(PRIMARY in piece, len(piece) + sum(map(piece.count, _HEAVY))) for piece in pieces]
    lighter = set(sorted(range(len(pieces)), key=weights.__getitem__)[: len(pieces) // 2])
    return "".join(weakened(piece) if place in lighter else piece for place, piece in enumerate(pieces))
