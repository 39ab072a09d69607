"""jieba and pypinyin, as objects of our own, so that other users of either library are not affected."""

import warnings
from functools import cache
from importlib import import_module
from typing import Any

from mlx_engines.errors import DependencyError


def library(name: str) -> Any:
    """A module of the `zh` extra."""
    try:
        with warnings.catch_warnings(action="ignore"):  # jieba has old escape sequences and imports pkg_resources
            return import_module(name)
    except ImportError as error:
        raise DependencyError.missing_extra("Mandarin", "zh") from error


@cache
def word_splitter() -> Any:
    """A `jieba.Tokenizer`."""
    # Left to itself, jieba logs, and keeps this table in the shared temporary folder, from where it unmarshals it.
    splitter = library("jieba").Tokenizer()
    splitter.FREQ, splitter.total = splitter.gen_pfdict(splitter.get_dict_file())
    splitter.initialized = True
    return splitter


class Pinyin:
    """One syllable for each character, such as `lv4` or `ma5`. A character with no reading stands for itself."""

    def __init__(self) -> None:
        self.converter = library("pypinyin.converter").UltimateConverter(neutral_tone_with_five=True)
        self._engine = library("pypinyin.core").Pinyin(self.converter)
        self._style = library("pypinyin").Style.TONE3

    def __call__(self, text: str) -> list[str]:
        syllables: list[str] = self._engine.lazy_pinyin(text, style=self._style, errors=list)
        return syllables
