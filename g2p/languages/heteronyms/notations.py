"""A reading in the symbols of ARPAbet, or of eSpeak's English."""

import re

_VOWELS = {"aɪ": "AY", "aʊ": "AW", "eɪ": "EY", "oʊ": "OW", "ɔɪ": "OY"} | dict(
    zip("ɑæʌəɔɛɝɚɪiʊu", ("AA", "AE", "AH", "AH", "AO", "EH", "ER", "ER", "IH", "IY", "UH", "UW"), strict=True)
)
_CONSONANTS = {
    "tʃ": "CH",
    "dʒ": "JH",
    "ʃ": "SH",
    "θ": "TH",
    "ð": "DH",
    "ŋ": "NG",
    "h": "HH",
    "j": "Y",
    "ɹ": "R",
    "ɡ": "G",
}
_VOWEL = "|".join(_VOWELS)
_PHONE = re.compile(f"([ˈˌ]?)({_VOWEL}|tʃ|dʒ|.)")
_ONSET = re.compile(f"([ˈˌ])(.*?)(?={_VOWEL})")
_STRESSES = {"ˈ": "1", "ˌ": "2", "": "0"}
_BOTH_ACCENTS = (("[ɑɔu]|(?<=[ˈˌ])i|i(?![əˌ])", r"\g<0>ː"), ("ɝ", "ɜː"), ("ɚ(?=[ˌə])", "ɚɹ"))
_BRITISH = (
    ("ɪɹ$|ɪɹ(?=z)", "iə"),
    ("ɪɹ", "iəɹ"),
    ("ɛɹ", "eəɹ"),
    ("ɑː(?!ɹ)", "ɒ"),
    ("(?<=[əː])ɹ(?![ˈˌəɪa])", ""),
    ("oʊ", "əʊ"),
    ("æ", "a"),
    ("ɚ", "ə"),
    ("([dnz])(ˈ?uː)", r"\1j\2"),
)


def arpabet(sounds: str) -> str:
    phones = _PHONE.findall(_ONSET.sub(r"\2\1", sounds))
    return " ".join(
        _VOWELS[phone] + _STRESSES[stress] if phone in _VOWELS else _CONSONANTS.get(phone, phone.upper())
        for stress, phone in phones
    )


def as_espeak(sounds: str, *, american: bool) -> str:
    """eSpeak marks length, and puts a stress mark before the vowel. It marks no light stress beside the main one."""
    sounds = re.sub("ˌ(?!eɪt|uː?t)", "", _ONSET.sub(r"\2\1", sounds))
    for pattern, replacement in _BOTH_ACCENTS if american else _BOTH_ACCENTS + _BRITISH:
        sounds = re.sub(pattern, replacement, sounds)
    return sounds
