"""How English says numbers, dates and times."""

import regex

from mlx_engines.g2p.text.spelling.languages.en.words import LOCALE
from mlx_engines.g2p.text.spelling.patterns import YEAR, after_match, before_match, follows, is_near
from mlx_engines.g2p.text.spelling.rules import TAKEN, Match, compiled
from mlx_engines.g2p.text.spelling.speller import Speller

_YEAR_CUE = (
    r"(?ri)\b(?:in|since|until|year|circa|during|early|late|mid|the|fiscal|spring|summer|autumn|winter|Q[1-4]"
    r"|(?-i:January|February|March|April|May|June|July|August|September|October|November|December)"
    rf"|(?:between|from) {YEAR} (?:and|to)(?<!00 \w+))[ -]$"
)
# A year of living memory is also known by its owner, or by what it dates: its 2024 plans, 2019 levels.
_RECENT = r"(?:19[5-9]|20[0-5])\d(?<!2000)"
_OWNER = r"(?ri)(?:\b(?:its|their|our|your|my|his|her|by|before|after|through)|\w's) $"
_DATED = (
    r" (?:results|levels|earnings|figures|elections|midterms|sales|prices|rates|taxes|goals|plans|trends|profits"
    r"|revenues|estimates|forecasts|guidelines|playoffs|finals|standards|targets|values|rankings|statistics)\b"
)
# Around a quantity that has a year's size.
_BEFORE_AMOUNT = (
    r"(?ri)\b(?:(?:more|less|fewer) than|at least|nearly|almost|(?:total|score|population) of|costs?|paid) $"
)
_AFTER_AMOUNT = r" (?:more|fewer|of (?:them|us|these|those|the|its|their)|in (?:all|total))\b"
_RATED_IN = r"\d(?:MP|[GT]B|mAh|[kMG]?Hz|[VW])$"  # 24MP photos
_SIZED = "bill|note|coin|gift card|voucher|cans|can of|jar|tin|bottle|bag|package|packet|carton"
_RULING = (
    r"reign|rul(?:ed|er)|throne|crown|dynasty|empire|king|pharaoh|succeeded|monarch|abdicat|depos|emperor|sultan"
    r"|heir\b|(?:son|daughter|wife|widow) of|patriarch|conquer|\w*father\b|grandson|uncle|Mr\b"
)
_LIVES = r",? (?:of \p{Lu}|who\b|was born|died|married|said|signed|ordered|invaded|founded|and his|\(r\. )"
_NOT_NOUNS = (
    r"(?:of|in|on|at|to|for|from|and|or|is|was|are|were|that|you|we|he|she|they|I|it|per|back|"
    r"under|with|when|while|free|each|\w+ed)"
)


class EnglishNumbers(Speller):
    locale = LOCALE
    reads_pairs = True

    def __init__(self, language: str, region: str) -> None:
        super().__init__(language, region)
        self.month_first = region in ("", "US", "CA", "PH")

    def cardinal(self, number: int, style: str = "") -> str:
        # Outside North America: "one hundred and five".
        return super().cardinal(number, style or ("cardinal" if self.month_first else "cardinal-verbose"))

    def ordinal(self, number: int) -> str:
        return self.cardinal(number, "ordinal" if self.month_first else "ordinal-verbose")

    def dialled(self, text: str) -> str:
        return self.cardinal(int(text)) if text in ("800", "900") else self.digits(text)

    def label(self, text: str) -> str:
        if text[0] == "0" or len(text) > 5 or (len(text) == 5 and not text.endswith("0")):
            return self.digits(text)
        if text.endswith("000") or (len(text) == 4 and text[1:3] == "00"):
            return self.cardinal(int(text))
        if len(text) == 5:  # 13700 is "thirteen seven hundred"
            return f"{self.cardinal(int(text[:2]))} {self.label(text[2:])}"
        return f"{self.cardinal(int(text[:-2]))} {'hundred' if text.endswith('00') else self.year(text[-2:])}"

    def regnal(self, number: int, match: Match, *, is_ruler: bool, is_queen: bool) -> str:
        # A name that is not listed is a ruler's if the sentence speaks of ruling, and otherwise a sequel's.
        # So is an heir's, which has an initial in it or lives a life.
        is_ruler = is_ruler or is_near(_RULING, match) or follows(r"(?-i:\p{Lu}\. \p{Lu}\p{Ll}+)", match)
        is_ruler = is_ruler or bool(regex.match(_LIVES, after_match(match)))
        return f"the {self.ordinal(number)}" if is_ruler else self.cardinal(number)

    def year(self, text: str) -> str:
        if len(text) == 2 and text[0] == "0":
            return "oh " + ("oh" if text == "00" else self.digits(text[1]))
        return self.cardinal(int(text), "" if 2000 <= int(text) < 2010 else "numbering-year")

    def bare(self, text: str, before: str, after: str) -> str:
        if compiled(YEAR).fullmatch(text):
            counts = bool(
                self.is_counted(after) or regex.match(_AFTER_AMOUNT, after) or compiled(_BEFORE_AMOUNT).search(before)
            )
            is_recent = regex.fullmatch(_RECENT, text) and (regex.search(_OWNER, before) or regex.match(_DATED, after))
            counts = counts and not (is_recent or compiled(_YEAR_CUE).search(before))
            computes = regex.search(r"[+*=×] *$", before) or regex.match(rf" *[+*=×]|{TAKEN}+\d", after)
            if not counts and not computes:
                return self.year(text)
        if regex.fullmatch(r"10[1-9]\d", text) and compiled(_YEAR_CUE).search(before) and not self.is_counted(after):
            return self.year(text)
        return super().bare(text, before, after)

    def style_before(self, after: str) -> str:
        return ""

    def date(self, year: str, month: int, day: int, before: str) -> str:
        words = self.day_and_month(self.ordinal(day), month, self.month_first, before)
        return f"{words}, {self.year(year)}" if year else words

    def time(self, hour: int, minute: int, second: int = 0) -> str:
        if minute:
            words = f"{self.cardinal(hour)} {'oh ' if minute < 10 else ''}{self.cardinal(minute)}"
        else:
            words = self.cardinal(hour) + (" o'clock" if 0 < hour < 13 else " hundred") if hour else "midnight"
        return f"{words} and {self.count(str(second), self.units['s'])}" if second else words

    def fraction(self, top: int, bottom: int, whole: str, after: str) -> str:
        if bottom > 10 and bottom not in (12, 16, 32, 64, 100, 1000):
            return super().fraction(top, bottom, whole, after)
        noun = {2: "half|halves", 4: "quarter(s)"}.get(bottom, self.ordinal(bottom).removeprefix("one ") + "(s)")
        words = self.count(str(top), noun)
        if whole and top == 1:
            words = words.replace("one", "an" if bottom == 8 else "a", 1)
        if (top, bottom, whole) == (1, 2, "") and regex.match(r" (?:an?|off|price|way|full)\b", after):
            return "half"
        return f"{self.integer(whole)} and {words}" if whole else words

    def slash(self, match: Match) -> str:
        before, after = before_match(match), after_match(match)
        is_rate = regex.match(
            rf"(?:second|minute|hour|day|night|week|month|year|person|serving|{TAKEN}+ tokens)\b", after
        )
        if regex.search(r"(?:^|[ (])[abnxyz]$", before) and after.startswith(TAKEN):
            return "over"
        if is_rate and TAKEN in before[-16:]:
            return "per"
        return (
            " " if regex.search(r"(?:^| )[A-Z]{1,3}$", before) and regex.match(r"[A-Z]{1,3}\b(?!/)", after) else "slash"
        )  # I/O

    def describes(self, match: Match) -> bool | None:
        hyphenated = match.groupdict().get("gap") == "-"
        after_article = follows("an?", match) and regex.match(r" \p{L}", match.string, pos=match.end())
        after_owner = follows("the|this|my|your|its|our|his|her", match) and regex.match(
            rf" (?!{_NOT_NOUNS}\b)\p{{L}}", after_match(match)
        )
        is_a_rating = regex.search(_RATED_IN, match[0]) and regex.match(
            rf" (?!{_NOT_NOUNS}\b)\p{{Ll}}", after_match(match)
        )
        is_a_value = regex.match(rf" (?:{_SIZED})s?\b", after_match(match))
        return False if is_a_value or hyphenated or is_a_rating or after_article or after_owner else None

    def day_and_month(self, day: str, month: int, month_first: bool, before: str) -> str:
        if month_first:
            return f"{self.month(month)} {day}"
        return f"{'' if before.lower().endswith('the ') else 'the '}{day} of {self.month(month)}"
