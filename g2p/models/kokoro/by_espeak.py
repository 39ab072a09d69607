"""eSpeak's phonemes in Kokoro's symbols, where a diphthong or an affricate is one."""

import re
from collections.abc import Mapping

from mlx_engines.g2p.languages import espeak

VOICES = {"es": "es", "fr": "fr", "hi": "hi", "it": "it", "pt-BR": "pt-br"}

_Changes = Mapping[str, str]  # made in their order
_COMMON = {"aɪ": "I", "aʊ": "W", "dʒ": "ʤ", "eɪ": "A", "tʃ": "ʧ", "ɔɪ": "Y"}
_FOREIGN = _COMMON | {"dz": "ʣ", "oʊ": "O", "ss": "S", "ts": "ʦ", "əʊ": "Q", "-": ""}
_AMERICAN_PHONEMES = _COMMON | {"əl": "ᵊl", "oʊ": "O", "ɪə": "ɪ^ə", "ɜːɹ": "ɜɹ"}
_BRITISH_PHONEMES = _COMMON | {"əl": "ᵊl", "əʊ": "Q", "iə": "i^ə"}
_ENGLISH = {"ʔˌn̩": "ʔn", "ʔn̩": "ʔn", "ʲo": "jo", "ʲə": "jə", "ʲ": "", "ɚ": "əɹ", "\u0303": ""}
_ENGLISH |= dict(zip("erxçɐɬo", "Aɹkkəlɔ", strict=True))
# These two join neighbouring phonemes. A ^ keeps them from a diphthong of the same letters.
_AMERICAN = _ENGLISH | {"ɜːɹ": "ɜɹ", "ɜː": "ɜɹ", "ɪə": "iə", "ː": "", "^": ""}
_BRITISH = _ENGLISH | {"iə": "ɪə", "^": ""}
_MARKS = re.compile(r"""((?:[\s;:!?¡¿—…"«»“”(){}\[\]]|(?<!\d)[,.]|[,.](?!\d))+)""")
_BRACKETS = str.maketrans("«»[]{}", "“”()()")


def from_ipa(ipa: str, language: str) -> str | None:
    """In the model's symbols. Its Japanese and Mandarin are too far from IPA."""
    if language in VOICES:
        return _changed(ipa, _FOREIGN)
    if language == "en-GB":
        return _changed(_changed(ipa, _BRITISH_PHONEMES), _BRITISH)
    return _changed(_changed(ipa, _AMERICAN_PHONEMES), _AMERICAN) if language.startswith("en") else None


def english_word(word: str, british: bool) -> tuple[str, list[str]]:
    """For one that the dictionaries lack. With it comes what had to be left out."""
    voice, within, across = ("en", _BRITISH_PHONEMES, _BRITISH) if british else ("en-us", _AMERICAN_PHONEMES, _AMERICAN)
    phonemes, unspoken = _phonemize(word, voice, within)
    return re.sub("(.)\u0329", r"ᵊ\1", _changed(phonemes, across)), unspoken


def english_sounds(sounds: str, british: bool) -> str:
    """A word that is written as eSpeak would write it."""
    within, across = (_BRITISH_PHONEMES, _BRITISH) if british else (_AMERICAN_PHONEMES, _AMERICAN)
    return _changed(_changed(sounds.replace("eə", "ɛː"), within), across)


def read(text: str, language: str) -> tuple[str, list[str]]:
    """The text between its marks goes to eSpeak, and the marks stay."""
    pieces = _MARKS.split(text)
    spoken, unspoken, phrase = "", [], ""
    for words, marks in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        phrase += words
        if marks.isspace() and phrase:
            phrase += " "
            continue
        phonemes, left_out = _phonemize(phrase, VOICES[language], _FOREIGN) if phrase else ("", [])
        spoken += phonemes + " " * phrase.endswith(" ") + marks.translate(_BRACKETS)
        unspoken += left_out
        phrase = ""
    return spoken, unspoken


def _phonemize(text: str, voice: str, changes: _Changes) -> tuple[str, list[str]]:
    words, unspoken = espeak.by_word(text, voice)
    return " ".join("".join(_changed(phoneme, changes) for phoneme in word) for word in words), unspoken


def _changed(text: str, changes: _Changes) -> str:
    for old, new in changes.items():
        text = text.replace(old, new)
    return text
