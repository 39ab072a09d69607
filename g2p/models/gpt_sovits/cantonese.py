"""Cantonese: ToJyutping's syllables, each cut in two."""

import re

from mlx_engines.errors import DependencyError
from mlx_engines.g2p.models.gpt_sovits import han
from mlx_engines.g2p.models.gpt_sovits.reading import Reading
from mlx_engines.g2p.models.gpt_sovits.symbols import MARKS

# A syllable with no consonant at its start lends its vowel, and repeats its last letter if nothing else is left.
_HALVES = re.compile(r"(aa|a[iuptk]?|[gk]w?|ng|[ou]ng|o[nuik]?|uk|[b-z])([a-z]*)([1-6])")


class CantoneseReader:
    def __init__(self) -> None:
        try:
            from ToJyutping import get_jyutping_list
        except ImportError as error:
            raise DependencyError.missing_extra("Cantonese", "yue") from error
        self._jyutping = get_jyutping_list

    def __call__(self, text: str) -> Reading:
        text, unspoken = han.clean(text)
        phones = []
        for character, syllables in self._jyutping(text):
            if character in MARKS:
                phones.append(character)
            elif not syllables:
                unspoken.append(character)
            for first, second, tone in _HALVES.findall(syllables or ""):
                phones += [f"Y{first}", f"Y{second or first[-1]}{tone}"]
        return Reading(phones, unspoken)
