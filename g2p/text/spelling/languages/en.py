"""English, in more depth than the shared rules give."""

import regex

from mlx_engines.g2p.text.spelling import roman
from mlx_engines.g2p.text.spelling.dates import short_for
from mlx_engines.g2p.text.spelling.languages import en_capitals, en_streets
from mlx_engines.g2p.text.spelling.languages.en_locale import LOCALE
from mlx_engines.g2p.text.spelling.locale import table
from mlx_engines.g2p.text.spelling.patterns import (
    END,
    NUMBER_END,
    NUMBER_START,
    START,
    YEAR,
    after_match,
    before_match,
    follows,
    is_near,
)
from mlx_engines.g2p.text.spelling.rules import DIGIT, TAKEN, Match, Rule, any_of, compiled
from mlx_engines.g2p.text.spelling.speller import Speller

_NUMBERED = table(
    "No. NO.=number; Nos.=numbers; Fig. fig.=figure; Figs.=figures; p. pg.=page; pp.=pages; Vol. vol.=volume;"
    "Ch. ch. Chap.=chapter; Sec.=section; Art.=article; Eq. eq.=equation; Ext. ext.=extension; Tel. tel.=telephone;"
    "c. ca.=circa; Ste.=Suite; Rm.=Room; para.=paragraph; est. Est.=established; max. Max.=maximum"
)
_YEAR_CUE = r"(?ri)\b(?:in|since|until|year|circa|during|early|late|mid|the)[ -]$"
_AGE_CUE = "the|his|her|their|my|your|our|early|mid|late|and|or|to|low|high|upper|mid-|early-|late-"
# Three or four digits after one of these are a name, and are said in pairs.
_NAMED_BY_NUMBER = (
    r"(?i:room|flight|route|highway|interstate|gate|suite|apartment|apt\.?|unit|platform|bus|model|error|status|form)"
    r"|Boeing|Airbus|Xbox|Ryzen(?: \d)?|Radeon|GeForce|Snapdragon|Nokia|Porsche|Peugeot|Fiat|Office|Microsoft"
    r"|Fahrenheit|(?!THE|AND|FOR|ALL|WAS|ARE|HAS|TOP|GET)[A-Z]{2,4}"
)
_NOT_NOUNS = r"(?:of|in|on|at|to|for|from|and|or|is|was|are|were|that|you|we|he|she|they|I|it|per|back|\w+ed)"
_MERIDIEM = r"(?<half>[AaPp])(?:\. ?[Mm]\.?|[Mm])"
_MONTH = r"(?<month>(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}+)"
_HAS_MONTH = r"(?i)(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_HAS_MERIDIEM = r"\d ?[AaPp]\.? ?[Mm]"
_DECADE = r"(?<decade>(?:1[1-9]|20)?\d0)'?s"
_FUNCTIONS = table("sin=sine; cos=cosine; tan=tangent; ln=natural log; lim=the limit; sqrt=the square root of")
_BEARINGS = table("N=north; S=south; E=east; W=west")


class English(Speller):
    locale = LOCALE

    def __init__(self, language: str, region: str) -> None:
        super().__init__(language, region)
        self.month_first = region in ("", "US", "CA", "PH")

    def first_rules(self) -> list[Rule]:
        suffix = "(?<suffix>(?i:st|nd|rd|th))?"
        days = rf"(?<day>0?[1-9]|[12]\d|3[01]){suffix}(?:[-–](?<last>[12]?\d|3[01]){suffix})?"
        dated = (DIGIT, _HAS_MONTH)
        return [
            Rule(rf"{START}(?<day>\d\d?)(?<s>[-/]){_MONTH}(?P=s)(?<year>{YEAR}|\d\d){END}", self._named_date, *dated),
            Rule(
                rf"{START}(?<![.,:/$£€-]){days}(?<of> (?i:of))? {_MONTH}"
                rf"(?:\.?,? (?<year>{YEAR}){END}|(?<dot>\.))?(?! \d\d?(?![\d:]))",
                self._named_date,
                *dated,
            ),
            Rule(
                rf"\b{_MONTH}(?:\.? |[.-]){days}{END}(?![.,:]\d|%)(?:(?:,? |-)(?<year>{YEAR}){END})?",
                self._named_date,
                *dated,
            ),
            Rule(rf"\b(?<!\p{{L}}[-–]){_MONTH}\.?(?= (?:{YEAR}|'\d\d){END})", self._month_of_year, *dated),
            Rule(rf"(?<={TAKEN}) ?[-–] ?(?={TAKEN})", "to", *dated),
            Rule(r"(?<=\d(?:st|nd|rd|th)) ?[-–] ?(?=\d+(?:st|nd|rd|th)\b)", "to", DIGIT, r"[tdh] ?[-–] ?\d"),
            Rule(
                rf"{START}(?<n>{roman.SMALL})(?:th|st|nd|rd)?(?= (?i:century|dynasty))",
                lambda m: self.ordinal(roman.value(m["n"])),
                r"[IVX]\w{0,2} (?i:century|dynasty)",
            ),
            *en_streets.rules(self.label, self.digits),
        ]

    def early_rules(self) -> list[Rule]:
        number = self.number_pattern
        clock = r"(?<h>1[0-2]|0?[1-9])(?:[:.](?<m>[0-5]\d)(?::(?<s>[0-5]\d))?)?"
        return [
            Rule(
                r"(?<=\d )(?<measure>[cCTt])\.(?= \p{L})|(?<=\d )(?<measure>[cT])(?= \p{Ll}{3})",
                self._kitchen_measure,
                DIGIT,
                r"\d [cCTt][. ]",
            ),
            Rule(rf"{START}(?<!\.){any_of(_NUMBERED)}(?= ?[\d{TAKEN}])", lambda m: _NUMBERED[m[0]], r"\. ?[\dIVX]"),
            Rule(
                rf"(?<=(?<![\d.,])\d\d?(?: ?[AaPp]\.?[Mm]\.?)?) ?[-–] ?(?={clock} ?{_MERIDIEM}{END})",
                "to",
                DIGIT,
                _HAS_MERIDIEM,
            ),
            Rule(rf"{START}(?<!\d[.,:]){clock} ?{_MERIDIEM}{END}", self._twelve_hour, DIGIT, _HAS_MERIDIEM),
            Rule(rf"(?:{START}'|{START}){_DECADE}{END}", self._decade, DIGIT, "0'?s"),
            Rule(rf"(?<={TAKEN}) ?[-–] ?(?={TAKEN})", "to", DIGIT, "0'?s ?[-–]"),
            Rule(
                rf"{NUMBER_START}(?<!/)(?<n>\d{{1,3}}(?:,\d{{3}}){{1,3}}|\d{{1,12}})(?i:st|nd|rd|th){END}",
                lambda m: self.ordinal(int(m["n"].replace(",", ""))),
                DIGIT,
                r"(?i)\d[snrt][tdh]",
            ),
            Rule(
                rf"{START}(?<!\d[.,-]|\p{{Sc}})(?<a>{YEAR})[-–—/](?<b>{YEAR}|\d\d)(?![.,/-]?\d)",
                lambda m: None if self.is_measured(after_match(m)) else f"{self.year(m['a'])} to {self.year(m['b'])}",
                DIGIT,
                r"\d{4}[-–—/]",
            ),
            Rule(
                rf"{NUMBER_START}(?<d>{number})° ?"
                rf"(?:(?<m>\d\d?)' ?(?:(?<s>[\d.]{{1,6}}(?<=\d))\" ?)?)?(?<to>[NSEW]){END}",
                self._coordinate,
                DIGIT,
                "°",
            ),
            Rule(
                r"(?<!\d)(?<ft>\d)' ?(?<inch>1?\d)(?:\"|''|(?![\w']))",
                lambda m: f"{self.count(m['ft'], 'foot|feet')} {self.count(m['inch'], 'inch(es)')}",
                DIGIT,
                "\\d['\"]",
            ),
            Rule(r"(?<=(?<![\d.,/'])(?<n>[\d.,/]++))(?:\"|''|'(?!\w))", self._inches_or_feet, DIGIT, "\\d['\"]"),
            Rule(
                rf"{START}(?<![\d][.,/ ])(?<a>\d\d?)/(?<b>5|10|100)(?= (?!cups|tsp|tbsp|lbs|inches|miles)\w+s\b| people)",
                lambda m: self.locale.rating.format(self.integer(m["a"]), self.integer(m["b"])),
                DIGIT,
                r"\d/[15]",
            ),
            Rule(rf"(?<=\d\d) ?(?<scale>[FC]){END}", self._temperature, DIGIT, r"\d ?[FC]\b"),
            Rule(
                rf"{START}[vV](?<n>\d+(?:\.\d+)+){END}", lambda m: "version " + self._version(m["n"]), DIGIT, r"\d\.\d"
            ),
            Rule(
                rf"(?<=\b(?:[Vv]ersion|Python|iOS|macOS) )\d+(?:\.\d+)+{NUMBER_END}",
                lambda m: self._version(m[0]),
                DIGIT,
                r"\d\.\d",
            ),
            Rule(
                rf"{START}(?<n>{number})[eE](?<e>[-+]?\d{{1,3}}){END}",
                lambda m: f"{self.number(m['n'])} times ten {self.power(m['e'].lstrip('+'))}",
                DIGIT,
                r"\d[eE][-+\d]",
            ),
            Rule(
                rf"{START}{NUMBER_START}(?<a>[1-9]\d{{2,3}}) ?[x×] ?(?<b>[1-9]\d{{2,3}})(?![.,]?\d| ?=)",
                lambda m: None if self.is_measured(after_match(m)) else f"{self.label(m['a'])} by {self.label(m['b'])}",
                DIGIT,
                r"\d ?[x×]",
            ),
            Rule(
                rf"{START}{NUMBER_START}(?<n>{number})[mM]"
                r"(?= (?:people|users|views|copies|\w+ers|downloads|residents)\b)",
                lambda m: f"{self.number(m['n'])} million",
                DIGIT,
                r"\d[mM] ",
            ),
        ]

    def late_rules(self) -> list[Rule]:
        number = self.number_pattern
        return [
            Rule(
                rf"{START}{NUMBER_START}(?<n>{number})(?<scale>k|bn|(?<=\.\d+|\d\d)M|(?<=\.\d+)B){END}",
                self._scaled,
                DIGIT,
                r"\d[kbMB]",
            ),
            Rule(
                rf"{START}{NUMBER_START}(?<n>{number})x{END}(?! *[-+=−^²³)])",
                lambda m: None if "=" in m.string else f"{self.number(m['n'])} times",
                DIGIT,
                r"\dx",
            ),
            Rule(
                rf"(?<=\b(?:{_NAMED_BY_NUMBER}) #?)\d{{3,4}}{NUMBER_END}(?!-\d)"
                rf"|{NUMBER_START}\d{{3}}(?= (?:errors?|A\.?D|B\.?CE?)\b)",
                lambda m: (
                    None
                    if self.is_counted(after_match(m)) and not m[0].endswith(("01", "04")) and _is_acronym(m)
                    else self.label(m[0])
                ),
                DIGIT,
                r"\d{3}",
            ),
            Rule(r"(?<=\b[Bb]etween \d[\d,.]*)[-–](?=\d)", "and", DIGIT, "etween"),
            Rule(r"(?<![\w'])'(\d\d)(?![\w'])", lambda m: self.year(m[1]), DIGIT, r"'\d"),
        ]

    def last_rules(self) -> list[Rule]:
        return [
            Rule(rf"(?<=[\w{TAKEN}]{{2}})\.(?=\p{{Ll}}{{2}})", "dot", r"\.\p{Ll}"),
            Rule(r"(?<!\S)#(?=\p{L})", "hashtag", "#"),
            Rule(r"(?<!\S)/(?=\w)", "slash", "/"),
            Rule(
                rf"\b{any_of(_FUNCTIONS)}(?=\(|  |{TAKEN})",
                lambda m: _FUNCTIONS[m[0]],
                r"(?:sin|cos|tan|ln|lim|sqrt)(?:[(^²]|  )",
            ),
            *en_capitals.rules(),
        ]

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
        is_ruler = is_ruler or is_near(r"reign|rul(?:ed|er)|throne|crown|dynasty|empire|king|pharaoh|succeeded", match)
        return f"the {self.ordinal(number)}" if is_ruler else self.cardinal(number)

    def year(self, text: str) -> str:
        if len(text) == 2 and text[0] == "0":
            return "oh " + ("oh" if text == "00" else self.digits(text[1]))
        return self.cardinal(int(text), "" if 2000 <= int(text) < 2010 else "numbering-year")

    def bare(self, text: str, before: str, after: str) -> str:
        if compiled(YEAR).fullmatch(text):
            counts = self.is_counted(after) and not compiled(_YEAR_CUE).search(before)
            computes = regex.search(r"[+*=×] *$", before) or regex.match(rf" *[+*=×]|{TAKEN}+\d", after)
            if not counts and not computes:
                return self.year(text)
        return super().bare(text, before, after)

    def style_before(self, after: str) -> str:
        return ""

    def date(self, year: str, month: int, day: int, before: str) -> str:
        words = self._day_and_month(self.ordinal(day), month, self.month_first, before)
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
        return f"{self.integer(whole)} and {words}" if whole else words

    def slash(self, match: Match) -> str:
        return "slash"

    def describes(self, match: Match) -> bool | None:
        hyphenated = match.groupdict().get("gap") == "-"
        after_article = follows("an?", match) and regex.match(r" \p{L}", match.string, pos=match.end())
        after_owner = follows("the|this|my|your|its|our|his|her", match) and regex.match(
            rf" (?!{_NOT_NOUNS}\b)\p{{L}}", after_match(match)
        )
        return False if hyphenated or after_article or after_owner else None

    def _scaled(self, match: Match) -> str | None:
        is_name = match[0] in ("4k", "8k") or regex.match(r" (?:run|race|walk)\b", after_match(match))
        if is_name and not self.is_counted(after_match(match)):
            return None
        return f"{self.number(match['n'])} {self.scales[match['scale']]}"

    def _day_and_month(self, day: str, month: int, month_first: bool, before: str) -> str:
        if month_first:
            return f"{self.month(month)} {day}"
        return f"{'' if before.lower().endswith('the ') else 'the '}{day} of {self.month(month)}"

    def _month_of_year(self, match: Match) -> str | None:
        place = short_for(match["month"], self.months)
        return None if place is None or len(match["month"]) > 4 else self.months[place]

    def _named_date(self, match: Match) -> str | None:
        parts, name = match.groupdict(), match["month"]
        place = short_for(name, self.months)
        if place is None or not (len(name) == 3 or name.lower() in ("sept", self.months[place].lower())):
            return None
        is_word = name in ("may", "march", "mar", "dec") or (name == "Jan" and self.is_counted(after_match(match)))
        if is_word and not (
            match["year"] or parts.get("of") or (parts.get("suffix") and name != "may") or follows("on", match)
        ):
            return None
        day = " to ".join(self.ordinal(int(day)) for day in (match["day"], parts.get("last")) if day)
        words = self._day_and_month(day, place + 1, match.start("month") < match.start("day"), before_match(match))
        return f"{words}, {self.year(match['year'])}" if match["year"] else words

    def _twelve_hour(self, match: Match) -> str:
        hour, minute = int(match["h"]), int(match["m"] or 0)
        words = self.time(hour, minute) if minute else self.cardinal(hour)
        if int(match["s"] or 0):
            words += " and " + self.count(str(int(match["s"])), self.units["s"])
        return f"{words} {match['half'].upper()}M"

    def _decade(self, match: Match) -> str | None:
        if len(match[0]) == 3:
            before, after = before_match(match), after_match(match)
            in_series = compiled(
                rf"(?r)(?:\b(?:{_AGE_CUE}) \d0s|\d{{3}}0s|'\d0s)(?:[, /–{TAKEN}-]+\d0s)*[, /–{TAKEN}-]+$"
            ).search(before)
            is_cued = follows(_AGE_CUE, match) and not (
                follows("and|or|to", match) and not regex.search(r"0s,? \w+ $", before)
            )
            is_range = regex.match(rf"[–{TAKEN}-]+\d0s", after) or regex.search(rf"\d0s[–{TAKEN}-]+$", before)
            is_timed = is_near(r"wait|rest|hold|for\b|tak(?:e|es)\b|took|every|timeout|interval|last", match)
            is_style = regex.match(r" (?:music|kids?|fashion|rock|pop|movies?|style|hits|nostalgia)\b", after)
            if not (is_cued or in_series or is_style or (is_range and not is_timed)):
                return None  # seconds
        return regex.sub("y$", "ie", self.year(match["decade"])) + "s"

    def _version(self, text: str) -> str:
        return " point ".join(map(self.integer, text.split(".")))

    def _kitchen_measure(self, match: Match) -> str | None:
        amount = compiled(r"(?r)(?<![\d.])(?:\d\d? )?\d\d?(?:[/.]\d\d?)? $").search(before_match(match))
        if not amount or (match["measure"] == "C" and len(amount[0]) > 2 and "/" not in amount[0]):
            return None
        noun = {"T": "tablespoon(s)", "t": "teaspoon(s)"}.get(match["measure"], "cup(s)")
        return self.inflect(noun, not regex.fullmatch(r"1 |\d/\d ", amount[0]))

    def _inches_or_feet(self, match: Match) -> str | None:
        mark, before = match[0][0], match.string[: match.start()]
        opened = compiled(rf"(?:^|[ (\[—]){mark}(?=\S)").findall(before)
        closed = compiled(rf"(?<=[^\s\d(\[—]){mark}(?!\w)").findall(before)
        if len(opened) > len(closed) or (not after_match(match) and regex.fullmatch(YEAR, match["n"])):
            return None  # it ends a quotation
        is_adjective = regex.search(r"\b[Aa]n? [\d.,/ ]+(?:\"? ?x ?[\d.]+)?$", before_match(match))
        is_one = is_adjective or regex.search(r"(?<![\d.,/]|\d )(?:1|\d/\d+)$", before_match(match))
        return self.inflect("foot|feet" if match[0] == "'" else "inch(es)", not is_one)

    def _temperature(self, match: Match) -> str | None:
        is_heat = is_near(r"oven|bak|heat|preheat|roast|temp|fever|cook|degrees|high|low|warm|cold|boil|freez", match)
        is_heat = is_heat or regex.search(r"\b[2-5]\d[05]$", before_match(match)) is not None  # an oven's
        return self.inflect(self.units[f"°{match['scale']}"], True) if is_heat else None

    def _coordinate(self, match: Match) -> str:
        nouns = {"d": "degree(s)", "m": "minute(s)", "s": "second(s)"}
        parts = [self.count(match[part], noun) for part, noun in nouns.items() if match[part]]
        return " ".join([*parts, _BEARINGS[match["to"]]])


def _is_acronym(match: Match) -> bool:
    return bool(regex.search(r"\b[A-Z]{2,4} $", before_match(match)))
