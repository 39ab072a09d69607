"""Version 2.5 numbers its languages as Whisper does."""

_NUMBERS = {"en": 0, "zh": 1, "es": 3, "ja": 7, "ar": 13}


def language_id(language: str) -> int:
    """The language's row in the GPT's embedding, and its place among the vocabulary's language tags."""
    return _NUMBERS[language]
