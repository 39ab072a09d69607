"""Corrects the heteronyms in eSpeak's reading of a text. It gets the text whole, as words shape their neighbours."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from mlx_engines.g2p.languages import espeak
from mlx_engines.g2p.languages.heteronyms.notations import as_espeak
from mlx_engines.g2p.languages.heteronyms.reading import Heteronym

# A word's sounds, then a sound that links it to the next, and its mark.
_WORD = re.compile(r"(\s*)(.*?)((?:(?<=ə)ɹ|ʲ)?[.,;:?!]*)")
_ALIKE = str.maketrans({"ᵻ": "ɪ", "ɐ": "ə", "ŋ": "n", "ʲ": None, "ˌ": None, "ː": None})


def corrected(phonemes: str, text: str, heteronyms: Sequence[Heteronym], voice: str, start: int = 0) -> str:
    """`phonemes` are those of `text[start:]`. Where eSpeak has the right reading, its own sounds stay."""
    words = re.findall(r"\s*\S+|\s+", phonemes)
    for heteronym in heteronyms:
        # eSpeak joins some words and splits others, so it must count them itself.
        place = len(espeak.phonemize(text[start : heteronym.end], voice)[0].split()) - 1
        wanted, other = (as_espeak(own, american="-us" in voice) for own in (heteronym.sounds, heteronym.other))
        if place < len(words):
            words[place] = _word(words[place], wanted, other)
    return "".join(words)


def _word(word: str, wanted: str, other: str) -> str:
    if other in word and wanted not in word:  # in a compound too
        return word.replace(other, wanted, 1).replace("ˌˈ", "ˈ")
    match = _WORD.fullmatch(word)
    assert match
    to_wanted, to_other = (
        Levenshtein.normalized_distance(match[2].translate(_ALIKE), own.translate(_ALIKE)) for own in (wanted, other)
    )
    return match[1] + wanted + match[3] if to_other < min(to_wanted, 0.4) else word
