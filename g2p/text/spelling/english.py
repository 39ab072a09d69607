"""English, in more depth than the shared rules give."""

import regex

from mlx_engines.g2p.text.abbreviations import abbreviations
from mlx_engines.g2p.text.spelling.locales import table
from mlx_engines.g2p.text.spelling.rules import TAKEN, Match, Rule, any_of
from mlx_engines.g2p.text.spelling.speller import END, NUMBER_END, NUMBER_START, START, YEAR, Speller, before_match

_NUMBERED = table(
    "No.=number; Nos.=numbers; Fig. fig.=figure; Figs.=figures; p.=page; pp.=pages; Vol. vol.=volume;"
    "Ch. ch.=chapter; Sec.=section; Art.=article; Eq. eq.=equation; ext.=extension; Tel. tel.=telephone; c. ca.=circa"
)
_SERIES = (
    "Act|Appendix|Article|Book|Chapter|CHAPTER|Episode|Level|Part|PART|Phase|Scene|Section|Stage|Title|Type|Volume|War"
)
_RULERS = (
    "Alexander|Benedict|Catherine|Charles|Edward|Elizabeth|Frederick|George|Henry|James|John|Leo|Louis|Napoleon|Nicholas"
    "|Paul|Philip|Pius|Richard|William"
)
_ROMAN = r"(?=[IVXL])(?:XL|L?X{0,3})(?:IX|IV|V?I{0,3})(?<=[IVXL])\b(?!['.]\w)"
_YEAR_CUE = regex.compile(r"\b(?:in|since|until|year|circa|during|early|late|mid|the)[ -]$")
_COUNTED = regex.compile(
    r" (?:(?!(?:was|has|its|this|his|thus|plus|versus)\b)\p{Ll}{2,}(?<![su])s|people|men|women|children|feet)\b"
)
_MERIDIEM = r"(?<half>[AaPp])(?:\. ?[Mm]\.?|[Mm])"


class English(Speller):
    def __init__(self, language: str, region: str) -> None:
        super().__init__(language, region)
        self.month_first = region in ("", "US", "CA", "PH")
        self.decimal = "."
        self._month_names = {name: index + 1 for index, full in enumerate(self.months) for name in (full, full[:3])}
        self._month_names["Sept"] = 9

    def rules(self) -> list[Rule]:
        month = rf"(?<month>{any_of(self._month_names)})\b"
        day = r"(?<day>0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?"
        days = rf"{day}(?:[-–](?<last>[12]?\d|3[01])(?:st|nd|rd|th)?)?"
        address, *rest = super().rules()
        return [
            address,
            Rule(
                rf"{START}(?<![.,:/$£€-]){days}(?: of)? {month}(?:\.?,? (?<year>{YEAR}){END})?(?! \d)", self._named_date
            ),
            Rule(rf"\b{month}\.? {days}{END}(?![.,:]\d|%)(?:,? (?<year>{YEAR}){END})?", self._named_date),
            Rule(rf"\b{month}\.?(?= {YEAR}{END})", lambda m: self.month(self._month_names[m["month"]])),
            Rule(rf"{START}(?<!\.){any_of(_NUMBERED)}(?= ?\d)", lambda m: _NUMBERED[m[0]]),
            Rule(r"\b(?:Dr|St|DR)\b\.?", self._title_or_street, "Dr|St|DR"),
            Rule(
                rf"(?<=\b(?:{_SERIES}) ){_ROMAN}(?<!\bI(?= \p{{Ll}})(?<!War I))",
                lambda m: self.cardinal(_roman(m[0])),
                "[IVXL]",
            ),
            Rule(
                rf"(?<=\b(?:{_RULERS}) )(?![IVXL]\b){_ROMAN}", lambda m: "the " + self.ordinal(_roman(m[0])), "[IVX]{2}"
            ),
            *rest,
            Rule(rf"(?<=[\w{TAKEN}]{{2}})\.(?=\p{{Ll}}{{2}})", "dot", r"\.\p{Ll}"),
            Rule(rf"#(?={TAKEN})", "number", "#"),
            Rule(r"(?<!\S)#(?=\p{L})", "hashtag", "#"),
            Rule(rf"~(?= ?{TAKEN})", "about", "~"),
            Rule(r"(?<!\S)/(?=\w)", "slash", "/"),
        ]

    def early_rules(self) -> list[Rule]:
        number = self.number_pattern
        clock = r"(?<h>1[0-2]|0?[1-9])(?:[:.](?<m>[0-5]\d)(?::(?<s>[0-5]\d))?)?"
        return [
            Rule(rf"(?<=(?<![\d.,])\d\d?(?: ?[AaPp]\.?[Mm]\.?)?) ?[-–] ?(?={clock} ?{_MERIDIEM}{END})", "to"),
            Rule(rf"{START}(?<!\d[.,:]){clock} ?{_MERIDIEM}{END}", self._twelve_hour),
            Rule(rf"(?:{START}'|{START})(?<decade>(?:1[1-9]|20)?\d0)'?s{END}", self._decade),
            Rule(
                rf"{NUMBER_START}(?<!/)(?<n>\d{{1,3}}(?:,\d{{3}}){{1,3}}|\d{{1,12}})(?i:st|nd|rd|th){END}",
                lambda m: self.ordinal(int(m["n"].replace(",", ""))),
            ),
            Rule(
                rf"{START}(?<!\d[.,-])(?<a>{YEAR})(?:[-–](?<b>{YEAR}|\d\d))(?![.,-]?\d|%| ?{any_of(self.units)}{END})",
                lambda m: f"{self.year(m['a'])} to {self.year(m['b'])}",
            ),
            Rule(
                r"(?<!\d)(?<ft>\d)' ?(?<inch>1?\d)(?:\"|''|(?![\w']))",
                lambda m: f"{self.count(m['ft'], 'foot|feet')} {self.count(m['inch'], 'inch(es)')}",
            ),
            Rule(rf"{START}[vV](?<n>\d+(?:\.\d+)+){END}", lambda m: "version " + self._version(m["n"])),
            Rule(rf"(?<=\b(?:[Vv]ersion|Python|iOS|macOS) )\d+(?:\.\d+)+{NUMBER_END}", lambda m: self._version(m[0])),
            Rule(
                rf"(?<![\d.])\d{{1,3}}(?:\.\d{{1,3}}){{3}}{NUMBER_END}",
                lambda m: " dot ".join(map(self.digits, m[0].split("."))),
            ),
            Rule(
                rf"{START}(?<n>{number})[eE](?<e>[-+]?\d{{1,3}}){END}",
                lambda m: f"{self.number(m['n'])} times ten {self.power(m['e'].lstrip('+'))}",
            ),
            Rule(r"(?<=\d ?(?:ft|lbs?|oz|min|sec|hrs?|mi|tb?sp))\.(?= [\p{Ll}\d]|,)", ""),
        ]

    def late_rules(self) -> list[Rule]:
        number = self.number_pattern
        return [
            Rule(
                rf"{START}{NUMBER_START}(?<n>{number})(?<scale>k|bn|(?<=\.\d+)[MB]){END}",
                lambda m: f"{self.number(m['n'])} {self.scales[m['scale']]}",
            ),
            Rule(rf"{START}{NUMBER_START}(?<n>{number})x{END}", lambda m: f"{self.number(m['n'])} times"),
            Rule(r"(?<=\d):(?=\d)", "to"),
        ]

    def cardinal(self, number: int, style: str = "") -> str:
        # Outside North America: "one hundred and five".
        return super().cardinal(number, style or ("cardinal" if self.month_first else "cardinal-verbose"))

    def ordinal(self, number: int) -> str:
        return self.cardinal(number, "ordinal" if self.month_first else "ordinal-verbose")

    def year(self, text: str) -> str:
        if len(text) == 2 and text[0] == "0":
            return "oh " + self.digits(text[1])
        return self.cardinal(int(text), "" if 2000 <= int(text) < 2010 else "numbering-year")

    def bare(self, text: str, before: str, after: str) -> str:
        counts = _COUNTED.match(after) and not _YEAR_CUE.search(before.lower())
        computes = regex.search(r"[+*=×] ?$", before) or regex.match(rf" ?[+*=×]|{TAKEN}+\d", after)
        if regex.fullmatch(YEAR, text) and not counts and not computes:
            return self.year(text)
        return super().bare(text, before, after)

    def style_before(self, after: str) -> str:
        return ""

    def date(self, year: str, month: int, day: int, before: str) -> str:
        return f"{self._day_and_month(self.ordinal(day), month, self.month_first, before)}, {self.year(year)}"

    def time(self, hour: int, minute: int) -> str:
        if minute:
            return f"{self.cardinal(hour)} {'oh ' if minute < 10 else ''}{self.cardinal(minute)}"
        return self.cardinal(hour) + (" o'clock" if 0 < hour < 13 else " hundred")

    def fraction(self, top: int, bottom: int, whole: str) -> str:
        if bottom > 10 and bottom not in (16, 32, 64, 100):
            return super().fraction(top, bottom, whole)
        noun = {2: "half|halves", 4: "quarter(s)", 100: "hundredth(s)"}.get(bottom, self.ordinal(bottom) + "(s)")
        words = self.count(str(top), noun)
        if whole and top == 1:
            words = words.replace("one", "an" if bottom == 8 else "a", 1)
        return f"{self.integer(whole)} and {words}" if whole else words

    def power(self, exponent: str) -> str:
        return {"2": "squared", "3": "cubed"}.get(exponent) or super().power(exponent)

    def slash(self, match: Match) -> str:
        return "slash"

    def describes(self, match: Match, noun: str) -> bool | None:
        hyphenated = match.groupdict().get("gap") == "-"
        after_article = regex.search(r"\b[Aa]n? $", before_match(match)) and regex.match(
            r" \p{L}", match.string, pos=match.end()
        )
        return False if hyphenated or after_article else None

    def _day_and_month(self, day: str, month: int, month_first: bool, before: str) -> str:
        if month_first:
            return f"{self.month(month)} {day}"
        return f"{'' if before.lower().endswith('the ') else 'the '}{day} of {self.month(month)}"

    def _named_date(self, match: Match) -> str:
        day = " to ".join(self.ordinal(int(day)) for day in (match["day"], match["last"]) if day)
        month_first = match.start("month") < match.start("day")
        words = self._day_and_month(day, self._month_names[match["month"]], month_first, before_match(match))
        return f"{words}, {self.year(match['year'])}" if match["year"] else words

    def _twelve_hour(self, match: Match) -> str:
        hour, minute = int(match["h"]), int(match["m"] or 0)
        words = self.time(hour, minute) if minute else self.cardinal(hour)
        if int(match["s"] or 0):
            words += " and " + self.count(str(int(match["s"])), self.units["s"])
        return f"{words} {match['half'].upper()}M"

    def _decade(self, match: Match) -> str | None:
        if len(match[0]) == 3 and not regex.search(
            r"\b(?:the|his|her|their|my|your|our|early|mid|late|and)[ -]$", before_match(match)
        ):
            return None  # seconds
        return regex.sub("y$", "ie", self.year(match["decade"])) + "s"

    def _version(self, text: str) -> str:
        return " point ".join(map(self.integer, text.split(".")))

    def _title_or_street(self, match: Match) -> str | None:
        title, street = ("Saint", "Street") if match[0][0] == "S" else ("Doctor", "Drive")
        name_after = regex.match(r" ?(\p{Lu}\w*|\ufffc)", match.string, pos=match.end())
        name_before = regex.search(r"(?:\d\w* |\S \p{Lu}\w+ )$", before_match(match))
        numbered = regex.search(r"\d (?:\p{Lu}\w+ )+$", before_match(match))
        if name_after and name_after[1] not in abbreviations("en").openers and not (numbered and street == "Street"):
            return title
        if match[0].startswith("DR"):
            return None
        return street if name_before or street == "Street" else title


def _roman(numeral: str) -> int:
    values = [{"I": 1, "V": 5, "X": 10, "L": 50}[letter] for letter in numeral]
    return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))
