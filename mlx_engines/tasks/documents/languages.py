"""A document's language as a tag, however the document names it."""

import regex

# English names, as Project Gutenberg gives them, and ISO 639-2's codes, as calibre writes them.
_NAMES = {
    "ar": "arabic ara", "ca": "catalan cat", "cs": "czech ces cze", "da": "danish dan", "de": "german deu ger",
    "el": "greek ell gre", "en": "english eng", "es": "spanish spa", "fa": "persian fas per", "fi": "finnish fin",
    "fr": "french fra fre", "he": "hebrew heb", "hi": "hindi hin", "hu": "hungarian hun", "id": "indonesian ind",
    "it": "italian ita", "ja": "japanese jpn", "ko": "korean kor", "nl": "dutch nld dut", "no": "norwegian nor nob",
    "pl": "polish pol", "pt": "portuguese por", "ro": "romanian ron rum", "ru": "russian rus", "sv": "swedish swe",
    "th": "thai tha", "tr": "turkish tur", "uk": "ukrainian ukr", "vi": "vietnamese vie", "zh": "chinese zho chi",
}  # fmt: skip
_CODES = {name: code for code, names in _NAMES.items() for name in names.split()}
_TAG = regex.compile(r"(?!und|zxx|mul)[a-z]{2,3}(?:-[A-Za-z\d]{1,8})*")


def language_tag(written: str | None) -> str | None:
    """None for what names no one language."""
    name, dash, rest = (written or "").strip().replace("_", "-").partition("-")
    tag = _CODES.get(name.lower(), name.lower()) + dash + rest
    return tag if _TAG.fullmatch(tag) else None
