"""Whole numbers in words, by the Unicode CLDR's rules."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

MOST_DIGITS = 15


@cache
def _engine(locale: str) -> "RbnfEngine":
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(locale)


@lru_cache(maxsize=4096)
def in_words(number: int, locale: str, style: str) -> str:
    """`style` names a CLDR rule set, less its "spellout-"."""
    if locale == "ar":
        return _arabic_feminine(number) if style.endswith("feminine") else _arabic(number)
    if locale == "zh" and number > 10**8 and 10**4 <= number % 10**8 < 10**7:  # the CLDR leaves out this zero
        rest = in_words(number % 10**8, locale, style)
        return f"{in_words(number - number % 10**8, locale, style)}零{'一' * rest.startswith('十')}{rest}"
    words = _engine(locale).format_number(number, ruleset_names=[f"spellout-{style}"]).text.replace(",", "")
    if locale == "zh":  # on the mainland, 兆 is a million
        words = words[0] + words[1:].replace("两百", "二百")
        return words.replace("兆", "万" if "亿" in words else "万亿")
    if locale.startswith("fr") and number >= 10**6:  # these are nouns, so "cents" keeps its plural before them
        words = re.sub(r"((?:deux|trois|quatre|cinq|six|sept|huit|neuf) cent|quatre-vingt)(?= [mb]illi)", r"\1s", words)
    if locale == "es":
        words = words.replace("octingésim", "octingentésim")
    if locale == "ja" and words.startswith("千万" if number < 10**11 else "千"):
        words = "一" + words
    return words.replace("〇", "零").replace("oh-", "oh ")


# The CLDR's Arabic has wrong duals and hundreds (إثنان مليون, تسعة مائة).
_ONES = "صفر واحد اثنان ثلاثة أربعة خمسة ستة سبعة ثمانية تسعة عشرة"
_TENS = "عشرون ثلاثون أربعون خمسون ستون سبعون ثمانون تسعون"
_HUNDREDS = "مائة مائتان ثلاثمائة أربعمائة خمسمائة ستمائة سبعمائة ثمانمائة تسعمائة"
_SCALES = {12: "تريليون تريليونات", 9: "مليار مليارات", 6: "مليون ملايين", 3: "ألف آلاف"}

_FEMININE_ONES = "صفر واحدة اثنتان ثلاث أربع خمس ست سبع ثماني تسع عشر"


def _arabic_feminine(number: int) -> str:
    """For counting a feminine noun."""
    hundreds, rest = number - number % 100, number % 100
    if hundreds:
        return f"{_arabic(hundreds)} و{_arabic_feminine(rest)}" if rest else _arabic(hundreds)
    if number <= 10:
        return _FEMININE_ONES.split()[number]
    if number % 10 == 0:
        return _arabic(number)
    ones = "إحدى" if number % 10 == 1 else "اثنتا" if number == 12 else _arabic_feminine(number % 10)
    return f"{ones} عشرة" if number < 20 else f"{ones} و{_arabic(number - number % 10)}"


def _arabic(number: int) -> str:
    if number <= 10:
        return _ONES.split()[number]
    if number < 20:
        return {11: "أحد", 12: "اثنا"}.get(number, _arabic(number - 10)) + " عشر"
    if number < 100:
        return (f"{_arabic(number % 10)} و" if number % 10 else "") + _TENS.split()[number // 10 - 2]
    if number < 1000:
        head, rest = _HUNDREDS.split()[number // 100 - 1], number % 100
    else:
        power = max(power for power in _SCALES if number >= 10**power)
        count, rest = divmod(number, 10**power)
        one, few = _SCALES[power].split()
        if count > 100 and count % 100 in (1, 2):  # "a hundred thousand and a thousand"
            count, rest = count - count % 100, rest + count % 100 * 10**power
        counted = _arabic(count).removesuffix("ن") if count == 200 else _arabic(count)
        head = {1: one, 2: one + "ان"}.get(count, f"{counted} {few if 3 <= count % 100 <= 10 else one}")
    return f"{head} و{_arabic(rest)}" if rest else head
