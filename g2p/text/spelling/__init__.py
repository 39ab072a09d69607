"""Numbers, symbols and abbreviations in words."""

from functools import lru_cache

from mlx_engines.g2p.text.spelling import languages
from mlx_engines.g2p.text.spelling.english import English
from mlx_engines.g2p.text.spelling.rules import Rule
from mlx_engines.g2p.text.spelling.speller import Speller

_SPELLERS: dict[str, type[Speller]] = {
    "ar": languages.Arabic,
    "de": languages.German,
    "en": English,
    "es": languages.Spanish,
    "fr": languages.French,
    "hi": languages.Hindi,
    "it": languages.Italian,
    "ja": languages.Japanese,
    "ko": languages.Korean,
    "pt": languages.Portuguese,
    "vi": languages.Vietnamese,
    "yue": languages.Cantonese,
    "zh": languages.Chinese,
}
_ALIASES = {"cmn": "zh"}  # eSpeak's name for Mandarin
# In any other language, eSpeak reads digits and these symbols itself.
_LEFT_AS_WRITTEN = r"[\p{Sc}%&+=°/@×÷§]"


@lru_cache(maxsize=64)
def rules_for(language: str, region: str) -> tuple[Rule, ...]:
    language = _ALIASES.get(language, language)
    if language in _SPELLERS:
        return tuple(_SPELLERS[language](language, region).rules())
    return Rule(_LEFT_AS_WRITTEN, lambda match: match[0], _LEFT_AS_WRITTEN), Rule(r"(?<=\w)_+(?=\w)", " ", "_")
