"""IPA as dictionaries write it, to the form that eSpeak gives and so models have learnt."""

import regex

_TYPED = str.maketrans({"'": "ˈ", "’": "ˈ", ":": "ː", "g": "ɡ"} | dict.fromkeys("./[]()‿\u0361\u035c"))
_ENGLISH = str.maketrans({"r": "ɹ", "ɝ": "ɜː", "ɫ": "l", "ʧ": "tʃ", "ʤ": "dʒ"})
_VOWELS = "aeiouyæøœɐ-ɒɔɘ-ɞɤɨɪɯɵɶʉʊʌʏᵻà-åè-ïò-öù-üĩũẽ"


def plain_ipa(ipa: str, written: str, language: str) -> str:
    """Stress goes before the vowel, not the syllable. Spaces count only if they are those of the `written` words."""
    words = ipa.translate(_TYPED).split()
    ipa = (" " if len(words) == len(written.split()) else "").join(words)
    if language.lower().partition("-")[0] == "en":
        ipa = ipa.translate(_ENGLISH)
    return regex.sub(rf"([ˈˌ])([^{_VOWELS}ˈˌ ]++)(?=[{_VOWELS}])", r"\2\1", ipa)
