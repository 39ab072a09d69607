"""Version 2.5 reads byte-level subwords after a language tag, with a pronunciation between two control tokens."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import regex

from mlx_engines.errors import DependencyError, InputError
from mlx_engines.g2p.bpe import Bpe
from mlx_engines.g2p.models.indextts import marks, spelling
from mlx_engines.g2p.models.indextts.languages import language_id
from mlx_engines.g2p.text.characters import has_speech
from mlx_engines.g2p.types import Part, Phonemes, Tokens

# Control tokens follow the subwords, and no text gives one. These count from the first of them.
CONTROL_TOKENS = 1673
_FIRST_LANGUAGE, _AROUND_PHONES, _AROUND_PINYIN = 2, 122, 123

_CASES = {"en": str.lower, "zh": str.lower, "ja": str.lower, "es": str.upper}
_ANNOTATION, _MARK = regex.compile(marks.ANNOTATION), regex.compile(marks.PATTERN)
_CONSONANT = "[BFKLMPRVWY]|[DSTZ]H?|CH|G|HH|JH|NG?"
_VOWEL = "(?:A[AEHOWY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]"
_is_arpabet = regex.compile(rf"(?i) *(?:(?:{_CONSONANT}|{_VOWEL}|\.)(?: +|$))+").fullmatch
_is_kana = regex.compile("[\u3040-\u30ff]+").fullmatch
_has_han = regex.compile("[\u4e00-\u9fff]").search
_ANALYSING = threading.Lock()  # a tagger's words live in its own buffer


class SubwordTokenizer:
    def __init__(self, description: Mapping[str, Any]) -> None:
        self._bpe = Bpe(description)
        self.size = self._bpe.size + CONTROL_TOKENS

    def adapt(self, parts: Sequence[Part], language: str) -> Sequence[Part]:
        """Pinyin may be written as for the earlier versions: bare, and with u for ü."""

        def annotated(mark: regex.Match[str]) -> str:
            word, sounds = mark[1] or "字", mark[2] or mark[0]
            is_chinese = _has_han(word) if mark[1] else language == "zh"
            return f"<{word}|{spelling.pinyin(sounds)}>" if is_chinese and spelling.is_pinyin(sounds) else mark[0]

        return [_MARK.sub(annotated, part) if isinstance(part, str) else part for part in parts]

    def encode(self, parts: Sequence[Part], language: str) -> Tokens:
        text = "".join(_annotation(part, language) if isinstance(part, Phonemes) else part for part in parts)
        text = spelling.punctuation(text.strip()).encode(errors="ignore").decode()  # the library refuses a surrogate
        text = _CASES.get(language, str)(text)
        text = _ANNOTATION.sub(lambda mark: f" {mark[2]} " if _is_kana(mark[2]) else mark[0], text)
        return Tokens(tuple(self._ids(f" {text}", language)) if has_speech(text) else (), text)

    def _ids(self, text: str, language: str) -> Iterator[int]:
        first_control = self._bpe.size
        yield first_control + _FIRST_LANGUAGE + language_id(language)
        start = 0
        for mark in _ANNOTATION.finditer(text):
            around = first_control + (_AROUND_PINYIN if _has_han(mark[1]) else _AROUND_PHONES)
            yield from self._words(text[start : mark.start()], language)
            yield from (around, *self._bpe.encode(mark[2].upper()), around)
            start = mark.end()
        yield from self._words(text[start:], language)

    def _words(self, text: str, language: str) -> list[int]:
        return self._bpe.encode(regex.sub("[^ ]+", _spaced, text) if language == "ja" else text)


def _annotation(part: Phonemes, language: str) -> str:
    sounds = part.symbols
    # A few syllables, such as AO1 and ER2, are both.
    if _is_kana(sounds) or (_is_arpabet(sounds) and not (language == "zh" and spelling.is_pinyin(sounds))):
        return f"<word|{sounds}>"
    if spelling.is_pinyin(sounds):
        return f"<字|{spelling.pinyin(sounds)}>"
    raise InputError(
        f"indextts-2.5 cannot read the phonemes {sounds!r:.40}; write ARPAbet, as in M IH1 . N AH0 T, "
        "pinyin with tones, as in hang2, or kana"
    )


def _spaced(japanese: regex.Match[str]) -> str:
    with _ANALYSING:
        return " ".join(word.surface for word in _tagger()(japanese[0]))


@cache
def _tagger() -> Any:
    try:
        import fugashi
        import unidic_lite
    except ImportError as error:
        raise DependencyError.missing_extra("Japanese for IndexTTS", "unidic") from error
    # By name, since fugashi prefers the full UniDic where that is installed, and it divides words differently.
    return fugashi.Tagger(f'-r "{unidic_lite.DICDIR}/mecabrc" -d "{unidic_lite.DICDIR}"')
