"""English dates with a month's name, the twelve-hour clock, decades and centuries."""

from functools import partial

import regex

from mlx_engines.g2p.text.spelling import roman, times
from mlx_engines.g2p.text.spelling.dates import OF_A_WHOLE, is_date, short_for
from mlx_engines.g2p.text.spelling.languages.en.speller import EnglishNumbers
from mlx_engines.g2p.text.spelling.patterns import (
    END,
    NUMBER_START,
    START,
    YEAR,
    after_match,
    before_match,
    follows,
    is_near,
)
from mlx_engines.g2p.text.spelling.rules import DIGIT, TAKEN, Match, Rule, any_of

_SHORT_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH = rf"(?<month>(?i:{_SHORT_MONTHS})[A-Za-z]{{0,6}}+)"
_HAS_DATE = (DIGIT, rf"(?i)(?<![a-z])(?:{_SHORT_MONTHS})")
_SUFFIX = "(?<suffix>(?i:st|nd|rd|th))?"
_DAYS = rf"(?<day>0?[1-9]|[12]\d|3[01]){_SUFFIX}(?:[-–](?<last>[12]?\d|3[01]){_SUFFIX})?"
_CLOCK = r"(?<h>1[0-2]|0?[1-9])(?:[:.](?<m>[0-5]\d)(?::(?<s>[0-5]\d))?)? ?(?<half>[AaPp])(?:\. ?[Mm]\.?|[Mm])"
_HAS_CLOCK = (DIGIT, r"\d ?[AaPp]\.? ?[Mm]")
_BETWEEN_TWO_READ = rf"(?<={TAKEN}) ?[-–] ?(?={TAKEN})"
_APPOINTMENT = (
    r"meeting|mtg|appointment|appt|birthday|party|wedding|exam|launch|schedul|moved|start|ends|expire|ship|deliver"
    r"|arriv|leav|back|off|out\b|through|thru|by\b|before|after|closed|open"
)
_SHORT_NAMES = "Jan|Feb|Apr|Aug|Sept?|Oct|Nov|Dec|Mon|Tues?|Wed|Thu|Thurs?|Fri|Sat"
_BEFORE_SHORT_NAME = "in|on|next|last|this|every|early|late|mid|until|till|since|end of"
_VALUED = r"clos|trad|stood|stand|pric|rat[ei]|index|point|averag|valu|set\b|scor|peak|pH|measur|stead|estimat"
_BEFORE_DECADE = "(?:the|his|her|their|my|your|our|early|mid|late|low|high|upper)-?"
_IN_SERIES = rf"(?r)(?:\b{_BEFORE_DECADE} ?\d0s|\d{{3}}0s|'\d0s)(?:[, /–{TAKEN}-]+(?:\d0s|and|or|to))*[, /–{TAKEN}-]+$"


def date_rules(speller: EnglishNumbers) -> list[Rule]:
    named = partial(_named_date, speller)
    return [
        Rule(rf"(?<=\p{{Ll}} {YEAR})[-–](?={any_of(speller.months)} {YEAR})", "to", r"\d{4}[-–][A-Z]"),
        Rule(rf"{START}(?<day>\d\d?)(?<s>[-/]){_MONTH}(?P=s)(?<year>{YEAR}|\d\d){END}", named, *_HAS_DATE),
        Rule(
            rf"{START}(?<![.,:/$£€]|(?<!\d \p{{L}}{{3,9}})-){_DAYS}(?<of> (?i:of))? {_MONTH}"
            rf"(?:\.?,? (?<year>{YEAR}){END}|\.)?(?! \d\d?(?![\d:]| (?:BCE?|AD|CE)\b))",
            named,
            *_HAS_DATE,
        ),
        Rule(rf"\b{_MONTH}(?:\.? |[.-]){_DAYS}{END}(?![.,:]\d|%)(?:(?:,? |-)(?<year>{YEAR}){END})?", named, *_HAS_DATE),
        Rule(rf"\b(?<!\p{{L}}[-–]){_MONTH}\.?(?= (?:{YEAR}|'\d\d){END})", partial(_month_of_year, speller), *_HAS_DATE),
        Rule(_BETWEEN_TWO_READ, "to", *_HAS_DATE),
        Rule(
            rf"(?<=\b(?i:{_BEFORE_SHORT_NAME})[ -])(?<name>{_SHORT_NAMES})\b(?![.'’-]| \p{{Lu}}| ?\d)",
            partial(_short_name, speller),
            rf"\b(?:{_SHORT_NAMES})\b",
        ),
        Rule(
            rf"{START}(?<!\d[/.,-]|\d )(?<month>1[0-2]|[1-9])/(?<day>[1-9]\d?)(?![/.,]?\d)",
            partial(_month_and_day, speller),
            DIGIT,
            r"\d/\d",
        ),
        Rule(
            rf"{START}(?<n>{roman.SMALL})(?:th|st|nd|rd)?(?= (?i:century|dynasty))",
            lambda m: speller.ordinal(roman.value(m["n"])),
            lambda text: "entury" in text or "ynasty" in text,
        ),
    ]


def time_rules(speller: EnglishNumbers) -> list[Rule]:
    def years(match: Match) -> str | None:
        is_amount = speller.is_measured(after_match(match))
        return None if is_amount else f"{speller.year(match['a'])} to {speller.year(match['b'])}"

    return [
        Rule(rf"(?<=(?<![\d.,])\d\d?(?: ?[AaPp]\.?[Mm]\.?)?) ?[-–] ?(?={_CLOCK}{END})", "to", *_HAS_CLOCK),
        Rule(r"(?<=\bnoon)[-–](?=\d)|(?<=\d ?[AaPp]\.?[Mm]\.?)[-–](?=noon|midnight)", "to", *_HAS_CLOCK),
        Rule(rf"{START}(?<!\d[.,:]){_CLOCK}(?:(?<=\.)|{END})", partial(_twelve_hour, speller), *_HAS_CLOCK),
        # British usage: at 8.30.
        Rule(
            r"(?<=\b(?i:at|until|till) )(?<h>1[0-2]|[1-9])\.(?<m>[0-5][05])"
            r"(?![\d%]|\.\d| (?:per|percent|times|million|billion)\b)",
            lambda m: None if speller.is_counted(after_match(m)) or is_near(_VALUED, m) else times.clock(speller, m),
            DIGIT,
            r"\d\.\d[05]",
        ),
        Rule(
            rf"(?<=\b[Tt]he (?:early |late |mid-)?)[1-9]\d0s{END}(?! of)", partial(_early_decade, speller), DIGIT, "0s"
        ),
        Rule(
            rf"{START}{NUMBER_START}(?<a>[1-9]\d\d)[-–](?<b>[1-9]\d\d)(?= (?:A\.?D|B\.?C|CE)\w?\b)",
            lambda m: f"{speller.label(m['a'])} to {speller.label(m['b'])}",
            r"\d{3}[-–]\d",
        ),
        Rule(
            rf"{START}(?<!\b[A-Z]{{1,3}}-)'?(?<decade>(?:1[1-9]|20)?\d0)'?s{END}",
            partial(_decade, speller),
            DIGIT,
            "0'?s",
        ),
        Rule(_BETWEEN_TWO_READ, "to", DIGIT, "0'?s ?[-–]"),
        Rule(
            rf"{START}(?<!\d[.,-]|\p{{Sc}})(?<a>{YEAR})[-–—/](?<b>{YEAR}|\d\d)(?![.,/-]?\d)",
            years,
            DIGIT,
            r"\d{4}[-–—/]",
        ),
    ]


def _month_and_day(speller: EnglishNumbers, match: Match) -> str | None:
    """A date with no word to announce it: before a time of day, or in prose where it would be an odd fraction."""
    month, day, after = int(match["month"]), int(match["day"]), after_match(match)
    if not (speller.month_first and is_date(month, day)) or match[0] == "9/11" or regex.search("[=+×÷*]", match.string):
        return None
    has_time = regex.match(r",? (?:at |@ ?)?\d\d?(?::\d\d| ?[AaPp]\.?[Mm]\b)", after)
    is_odd = (
        day > 12 and day not in (16, 20) and is_near(_APPOINTMENT, match) and not is_near(speller.cues.rating, match)
    )
    is_part = regex.match(OF_A_WHOLE, after) or speller.is_counted(after)
    return speller.date("", month, day, "") if has_time or (is_odd and not is_part) else None


def _short_name(speller: EnglishNumbers, match: Match) -> str | None:
    names = [*speller.months, *speller.locale.weekdays.split()]
    place = short_for(match["name"], names)
    return None if place is None or (match[0] == "Jan" and follows("on|until|till|since", match)) else names[place]


def _month_of_year(speller: EnglishNumbers, match: Match) -> str | None:
    place = short_for(match["month"], speller.months)
    return (
        None if place is None or len(match["month"]) > 4 or match["month"] in speller.months else speller.months[place]
    )


def _named_date(speller: EnglishNumbers, match: Match) -> str | None:
    parts, name = match.groupdict(), match["month"]
    place = short_for(name, speller.months)
    if place is None or not (len(name) == 3 or name.lower() in ("sept", speller.months[place].lower())):
        return None
    is_word = name in ("may", "march", "mar") or (name == "Jan" and speller.is_counted(after_match(match)))
    is_date = match["year"] or parts.get("of") or (parts.get("suffix") and name != "may") or follows("on", match)
    if is_word and not is_date:
        return None
    day = " to ".join(speller.ordinal(int(day)) for day in (match["day"], parts.get("last")) if day)
    words = speller.day_and_month(day, place + 1, match.start("month") < match.start("day"), before_match(match))
    return f"{words}, {speller.year(match['year'])}" if match["year"] else words


def _twelve_hour(speller: EnglishNumbers, match: Match) -> str:
    hour, minute = int(match["h"]), int(match["m"] or 0)
    words = speller.time(hour, minute) if minute else speller.cardinal(hour)
    if int(match["s"] or 0):
        words += " and " + speller.count(str(int(match["s"])), speller.units["s"])
    return f"{words} {match['half'].upper()}M"


def _decade(speller: EnglishNumbers, match: Match) -> str | None:
    if len(match[0]) == 3 and _is_seconds(match):
        return None
    return regex.sub("y$", "ie", speller.year(match["decade"])) + "s"


def _early_decade(speller: EnglishNumbers, match: Match) -> str | None:
    is_seconds = regex.match(r" (?:time\w*|delay|limit|interval|mark|window|wait|clip|video)\b", after_match(match))
    return None if is_seconds else regex.sub("y$", "ie", speller.label(match[0][:-1])) + "s"


def _is_seconds(match: Match) -> bool:
    before, after = before_match(match), after_match(match)
    if follows(_BEFORE_DECADE, match) or regex.search(_IN_SERIES, before):
        return False
    if regex.match(r" (?:music|kids?|fashion|rock|pop|movies?|style|hits|nostalgia)\b", after):
        return False
    link = rf"(?:[–{TAKEN}-]+| and |, )"
    is_paired = regex.match(rf"{link}\d0s", after) or regex.search(rf"\d0s{link}$", before)
    return not is_paired or is_near(r"wait|rest|hold|for\b|takes?\b|took|every|timeout|interval|last", match)
