"""Dates in digits, and the short names of months and weekdays."""

import re
from datetime import date
from functools import partial

from mlx_engines.g2p.text.spelling.patterns import START, YEAR, after_match, before_match, follows, is_near
from mlx_engines.g2p.text.spelling.rules import DIGIT, Match, Rule, compiled
from mlx_engines.g2p.text.spelling.speller import Speller

_TWO_MARKS = r"\d[-/.·]\d\d?[-/.·]\d"
_NAME = r"\p{L}{2,13}+(?:-feira)?"
OF_A_WHOLE = r" (?:of|de|del|des|du|di|della|dei|da|do|dos|das)\b| d'"


def rules(speller: Speller) -> list[Rule]:
    numeric = partial(_numeric, speller)
    found = [
        Rule(
            r"(?<![\d/.-])(?<y>\d{4})(?<s>[-/.·])(?<a>\d\d?)(?P=s)(?<b>\d\d?)(?:T(?=\d\d:)|(?![/.-]?\d))",
            numeric,
            DIGIT,
            _TWO_MARKS,
        ),
        Rule(
            rf"{START}(?<![/.]|\d-)(?<a>\d\d?)(?:/(?<b>\d\d?)/(?<y>\d{{4}}|\d\d)"
            r"|(?<s>[.-])(?<b>\d\d?)(?P=s)(?<y>\d{4})|(?<=\d\d)\.(?<b>\d\d)\.(?<y>\d\d))(?![/.]?\d|-\d\d?(?![./\d]))",
            numeric,
            DIGIT,
            _TWO_MARKS,
        ),
        Rule(
            rf"{START}(?<!\d[/.,-])(?!24/7)(?<a>\d\d?)/(?<b>\d\d?)(?![/.,]?\d)",
            partial(_yearless, speller),
            DIGIT,
            r"\d/\d",
        ),
    ]
    if speller.months:
        found += [
            Rule(
                rf"{START}(?<!\d[/.,-]|\p{{L}}-)(?:(?<month>0[1-9]|1[0-2](?=/))[/-](?<y>{YEAR})"
                r"|(?<y>20\d\d)[/-](?<month>0[1-9]|1[0-2]))(?![/.,-]?\d)",
                partial(_month_and_year, speller),
                DIGIT,
                r"\d[/-]\d",
            )
        ]
    if weekdays := speller.locale.weekdays.split():
        found += [
            Rule(
                rf"{START}(?<!-)(?<a>{_NAME})\.?(?: ?[-–] ?| (?<link>to|through|thru|a|à|au|al|bis) )(?<b>{_NAME})"
                r"(?<dot>\.)?(?![\w-])",
                partial(_range_of_names, speller),
                partial(
                    _has_two_names,
                    {name[:2].lower() for name in weekdays},
                    {name[:3].lower() for name in speller.months},
                ),
            ),
            Rule(rf"{START}(?<a>\p{{L}}{{2,5}})(?<dot>\.)?(?=,? (?:\d|\ufffc))", partial(_weekday, speller)),
        ]
    return found


def short_for(word: str, names: list[str], shortest: int = 3) -> int | None:
    """The place of the one name that `word` is, or is the start of, in any case."""
    word = word.lower()
    is_short = shortest <= len(word) <= 5
    places = [i for i, name in enumerate(names) if word == name.lower() or (is_short and name.lower().startswith(word))]
    return places[0] if len(places) == 1 else None


def is_date(month: int, day: int) -> bool:
    try:
        date(2000, month, day)
    except ValueError:
        return False
    return True


def _month_and_day(speller: Speller, match: Match, *, year_first: bool = False) -> tuple[int, int] | None:
    first, second = int(match["a"]), int(match["b"])
    orders = [(first, second), (second, first)]
    orders = orders[:1] if year_first else orders if speller.month_first else orders[::-1]
    return next((order for order in orders if is_date(*order)), None)


def _numeric(speller: Speller, match: Match) -> str | None:
    if len(match["y"]) == 2 and ("|{year}" in speller.locale.date or ("." in match[0] and speller.decimal == ".")):
        return None  # where the year comes first, 24/03/05 could be anything; 10.11.12 is a version
    found = _month_and_day(speller, match, year_first=match.start("y") < match.start("a"))
    return found and speller.date(match["y"], *found, before_match(match)) + (", " if match[0][-1] == "T" else "")


def _month_and_year(speller: Speller, match: Match) -> str | None:
    if match.start("y") < match.start("month") and match["month"] > match["y"][2:]:  # a season: 2008/09
        return None
    return speller.join(speller.month(int(match["month"])), speller.words.get("of", ""), speller.year(match["y"]))


def _yearless(speller: Speller, match: Match) -> str | None:
    after = after_match(match)
    is_padded = "0" in (match["a"][0], match["b"][0])
    has_weekday = compiled(r" ?[(（][月火水木金土日월화수목금토일][)）]").match(after)
    is_odd_fraction = speller.decimal == "," and int(match["a"]) > 12 and "=" not in match.string  # 30/4
    is_second = compiled(r"(?r)\b(?:1[3-9]|[23]\d)/\d\d? \p{L}{1,3} $").search(before_match(match))  # 30/4 và 1/5
    is_cued = follows(speller.cues.date, match) or is_second or has_weekday or is_odd_fraction
    if not (is_padded or is_cued) or (match["b"] in ("5", "10") and is_near(speller.cues.rating, match)):
        return None
    if compiled(OF_A_WHOLE).match(after) or speller.is_measured(after):
        return None
    found = _month_and_day(speller, match)
    return found and speller.date("", *found, before_match(match))


def _has_two_names(weekdays: set[str], months: set[str], text: str) -> bool:
    pairs = re.findall(r"(?=\b(\w+)\.?(?: ?[-–] ?| (?:to|thr\w+|a|à|au|al|bis) )(\w+))", text.lower())
    return any({a[:2], b[:2]} <= weekdays or {a[:3], b[:3]} <= months for a, b in pairs)


def _range_of_names(speller: Speller, match: Match) -> str | None:
    for names in (speller.locale.weekdays.split(), speller.months):
        shortest = 2 if speller.language == "de" and len(names) == 7 else 3
        first, last = (short_for(match[end], names, shortest) for end in "ab")
        if first is not None and last is not None and first != last:
            if match["link"] and match["b"].lower() == names[last].lower():
                return None
            return f"{names[first]} {match['link'] or speller.words['to']} {names[last]}"
    return None


def _weekday(speller: Speller, match: Match) -> str | None:
    """A short name before a date or a time. Most are words too, so one needs its stop, or in English its capital."""
    names, word = speller.locale.weekdays.split(), match["a"]
    place = short_for(word, names, 2 if speller.language == "de" and word.istitle() else 3)
    is_dated = compiled(r"(?i),? (?:\ufffc|\d\d?(?:[:/-]\d| ?[ap]\.?m\b|[snrt][tdh]))").match(after_match(match))
    is_marked = match["dot"] or (speller.language == "en" and word.istitle() and is_dated)
    if place is None or not is_marked or short_for(word, speller.months) is not None:
        return None
    return names[place]
