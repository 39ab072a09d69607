"""Chinese text as both of its readers take it: simplified characters and a few marks."""

from functools import cache, lru_cache
from typing import Any

import regex

from mlx_engines.g2p.models.gpt_sovits.reading import PLAIN_MARKS, missed

_GREEK = """α阿尔法 β贝塔 γΓ伽玛 δΔ德尔塔 ε艾普西龙 ζ捷塔 η依塔 θΘ西塔 ι艾欧塔 κ喀帕 λΛ拉姆达 μ缪 ν拗 ξΞ克西 ο欧米克伦
πΠ派 ρ肉 σςΣ西格玛 τ套 υ宇普西龙 φΦ服艾 χ器 ψΨ普赛 ωΩ欧米伽"""
_IN_HAN = {ord("〇"): "零"} | {
    ord(letter): name for letters, name in regex.findall(r"(\p{Greek}+)(\p{Han}+)", _GREEK) for letter in letters
}
_KEPT = "乾徵"  # simplified in one of their readings only
_OTHER = regex.compile(r"[^\p{Unified_Ideograph}!?…,.]")


@cache
def converter(configuration: str) -> Any:
    from opencc import OpenCC

    return OpenCC(configuration)


@lru_cache(maxsize=8192)
def _simplified(character: str) -> str:
    simple: str = converter("t2s").convert(character)
    # OpenCC also has simplified forms that were coined by analogy, and that no pronouncing dictionary lists.
    return simple if len(simple) == 1 and "一" <= simple <= "龥" and character not in _KEPT else character


def simplified(text: str) -> str:
    return "".join(_simplified(character) if character >= "㐀" else character for character in text)


def clean(text: str) -> tuple[str, list[str]]:
    """The text to read, and what was left out of it."""
    text = text.replace("...", "…").translate(PLAIN_MARKS).translate(_IN_HAN)
    text = regex.sub(r"(\p{Han})々", r"\1\1", text)
    return simplified(_OTHER.sub("", text)), missed(_OTHER.findall(text))
