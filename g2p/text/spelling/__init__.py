"""Numbers, symbols and abbreviations in words."""

import importlib
from functools import lru_cache
from typing import NamedTuple

import regex

from mlx_engines.errors import InputError
from mlx_engines.g2p.text.spelling import addresses, amounts, codes, dates, prose, roman, symbols, times
from mlx_engines.g2p.text.spelling.rules import Rule
from mlx_engines.g2p.text.spelling.speller import Speller

_TAG = regex.compile(r"([a-z]{2,3})(?:-[a-z]{4})?(?:-([a-z]{2}|\d{3}))?(?:-[a-z\d]+)*")
_SPELLERS = {
    "ar": "Arabic",
    "de": "German",
    "en": "English",
    "es": "Spanish",
    "fr": "French",
    "hi": "Hindi",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "pt": "Portuguese",
    "vi": "Vietnamese",
    "yue": "Cantonese",
    "zh": "Chinese",
}
_ALIASES = {"cmn": "zh"}  # eSpeak's name for Mandarin


class Rules(NamedTuple):
    running: tuple[Rule, ...]
    titles: tuple[Rule, ...]  # for a heading, or a paragraph of one sentence
    speller: Speller | None


def split_tag(language: str) -> tuple[str, str]:
    """A tag's language, and its region if it has one."""
    tag = _TAG.fullmatch(language.lower().replace("_", "-")) if isinstance(language, str) else None
    if not tag:
        raise InputError(f"{language!r} is not a language tag; use one such as 'en', 'en-GB' or 'zh'")
    return tag[1], (tag[2] or "").upper()


@lru_cache(maxsize=64)
def rules_for(language: str, region: str) -> Rules:
    language = _ALIASES.get(language, language)
    if language in _SPELLERS:
        module = importlib.import_module(f"{__name__}.languages.{language}")
        speller: Speller = getattr(module, _SPELLERS[language])(language, region)
        running = _in_order(speller)
        return Rules(tuple(running), (roman.title_rule(speller.cardinal), *running), speller)
    from mlx_engines.g2p.text.spelling import unspelled

    running = unspelled.rules(language)
    return Rules(tuple(running), (roman.title_rule(str), *running), None)


def _in_order(speller: Speller) -> list[Rule]:
    """A rule sees only what the earlier ones left, so those that read the most context go first."""
    return [
        *addresses.rules(speller),
        *speller.first_rules(),
        *dates.rules(speller),
        *codes.cued_rules(speller),
        *roman.rules(speller),
        *prose.abbreviation_rules(speller),
        *amounts.range_rules(speller),
        *speller.early_rules(),
        *times.rules(speller),
        *codes.phone_rules(speller),
        *amounts.rules(speller),
        *speller.late_rules(),
        *symbols.power_rules(speller),
        *amounts.bare_rules(speller),
        *symbols.rules(speller),
        *speller.last_rules(),
        *prose.rules(speller.language),
    ]
