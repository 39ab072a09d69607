"""Which language reads which stretch of a text, by its script."""

from collections.abc import Iterator
from itertools import groupby

import regex

LANGUAGES = ("zh", "en", "ja", "ko", "yue")

_KANA = r"\p{Hiragana}\p{Katakana}ーｰﾞﾟ"
_RUN = regex.compile(
    rf"(?<en>\p{{Latin}}+)|(?<ko>\p{{Hangul}}+)|(?<han>[\p{{Han}}{_KANA}]+)|(?<other>[\p{{L}}\p{{N}}])|(?s:.)"
)
_KANA_RUN = regex.compile(f"([{_KANA}]+)")
_CANTONESE = regex.compile("[嘅咗喺唔佢哋啲嘢冇嚟咁噉睇㗎嗰乜咩攞啱]")  # all but absent from written Mandarin


def guess_language(text: str) -> str:
    """Cantonese is known by its own characters, and Japanese by its kana: without those, Han is taken for Mandarin."""
    hangul, han, kana = (len(regex.findall(f"[{kind}]", text)) for kind in (r"\p{Hangul}", r"\p{Han}", _KANA))
    words = len(regex.findall(r"\p{Latin}+", text))
    if hangul + han + kana <= words // 2:
        return "en"
    if hangul > han + kana:
        return "ko"
    if kana > 4 * sum(not _is_kanji(character) for character in regex.findall(r"\p{Han}", text)):
        return "ja"
    return "yue" if _CANTONESE.search(text) else "zh"


def stretches(text: str, language: str) -> list[tuple[str, str]]:
    """(language, text) pairs. Spaces and punctuation stay with what comes before them."""
    pieces = list(_pieces(text, language))
    current = next((spoken for spoken, _ in pieces if spoken), language)
    pieces = [(current := spoken or current, piece) for spoken, piece in pieces]
    return [(spoken, "".join(piece for _, piece in run)) for spoken, run in groupby(pieces, lambda pair: pair[0])]


def _pieces(text: str, language: str) -> Iterator[tuple[str, str]]:
    chinese = "yue" if language == "yue" else "zh"
    for match in _RUN.finditer(text):
        run, kind = match[0], match.lastgroup
        if kind != "han":
            yield language if kind == "other" else kind or "", run
        elif language == "ja" or (_KANA_RUN.search(run) and all(map(_is_kanji, _KANA_RUN.sub("", run)))):
            yield "ja", run
        else:
            yield from (("ja" if n % 2 else chinese, piece) for n, piece in enumerate(_KANA_RUN.split(run)) if piece)


def _is_kanji(character: str) -> bool:
    """Whether Japan's basic character set has it."""
    return bool(character.encode("shift_jis", errors="ignore"))
