"""The punctuation and the pinyin that IndexTTS was trained on."""

import regex

from mlx_engines.g2p.models.indextts import marks

_ELLIPSIS = regex.compile(r"\.\.\.|,,,|……")
_PUNCTUATION = str.maketrans(
    dict.fromkeys("，、；;：:", ",")
    | dict.fromkeys('"“”‘’「」《》()（）[]【】', "'")
    | dict.fromkeys("—·~～", "-")
    | {"。": ".", "！": "!", "？": "?", "\n": " "}
)
_ROUNDED = regex.compile("Ü|(?<=[JQX])U")

is_pinyin = regex.compile(rf" *(?:{marks.SYLLABLE} *)+").fullmatch


def punctuation(text: str) -> str:
    return _ELLIPSIS.sub("…", text).translate(_PUNCTUATION)


def pinyin(syllables: str) -> str:
    """In capitals, with V for every ü, whether its dots are written or not."""
    return _ROUNDED.sub("V", syllables.upper())
