"""The rules that all languages share. A language's own class adds to them, or changes a reading."""

from datetime import date

import regex

from mlx_engines.g2p.text.characters import UNSPACED
from mlx_engines.g2p.text.spelling.locales import LOCALES, table
from mlx_engines.g2p.text.spelling.numerals import MOST_DIGITS, in_words
from mlx_engines.g2p.text.spelling.rules import TAKEN, Match, Rule, any_of

# A character that continues a word. Han and Hangul are written straight after a number or a Latin word.
LETTER = rf"(?:(?![{UNSPACED}\p{{Hangul}}])[\p{{L}}\p{{M}}])"
START = rf"(?<!{LETTER}|\d)"
END = rf"(?!{LETTER}|\d)"
NUMBER_START = r"(?<!\d[.,]?)"
NUMBER_END = r"(?![.,]?\d)"
# A dash is a sign only where it joins nothing: not in COVID-19, 3-5 or 3月-5月.
SIGN = rf"(?<!{LETTER}|[\d)%°{TAKEN}-]|\d\p{{L}}{{1,2}})[-−–+]"
YEAR = r"(?:1[1-9]|20)\d\d"

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_DOMAINS = "ai|app|au|br|ca|cn|co|com|de|dev|edu|fr|gov|info|io|jp|net|org|uk"
_ADDRESS_END = r"(?<![.,;:!?')\]])"
_ADDRESS = (
    rf"(?<![A-Za-z\d.@+_-])(?:(?:https?://|www\.)[!#-;=?-~]+{_ADDRESS_END}"
    r"|[A-Za-z\d._+-]++@[A-Za-z\d-]+(?:\.[A-Za-z\d-]+)+"
    rf"|(?:[A-Za-z\d-]++\.)+(?:{_DOMAINS}){END}(?:/[!#-;=?-~]*{_ADDRESS_END})?)"
)
_ADDRESS_MARKS = {".": "dot", "/": "slash", "-": "dash", "_": "underscore", ":": "colon"}
_PHONE = (
    r"(?<![\d+-])(?:\+\d{1,3}(?:[ .-]?\(?\d{1,5}\)?){2,6}|(?:1[ -])?\(\d{2,4}\) ?\d{3,5}[ -]\d{4}"
    r"|\d{1,6}(?:-\d{1,7}){2,}"
    r"|\d{3}\.\d{3}\.\d{4}|\d{4}(?: \d{4}){3}|0\d{1,4}(?:[ -]\d{2,8}){1,4}|\d{3}-(?!\d\d[05]0)\d{4})(?![,.:]?\d)"
)


class Speller:
    month_first = False  # in 01/02/2024
    whole_decimals = False  # 3,14 is "three comma fourteen"
    digit_zero = ""  # zero in a string of digits, if it has its own name
    common_fractions = ""
    after_time = ""  # a pattern for the word that may follow a time, and that the reading includes

    def __init__(self, language: str, region: str) -> None:
        self.region, self.locale = region, LOCALES[language]
        self.cldr = f"{language}_{region}" if f"{language}_{region}" in ("pt_PT", "fr_BE", "fr_CH") else language
        self.words, self.units = table(self.locale.words), table(self.locale.units)
        self.currencies, self.scales = table(self.locale.currencies), table(self.locale.scales)
        self.months, self.space = self.locale.months.split(), self.locale.space
        self.decimal = "." if region in ("CH", "MX", "US", "419") else self.locale.decimal
        if self.decimal != self.locale.decimal and language == "es":
            self.words["point"] = self.words["dot"]
        spaced = r"\d{1,3}(?:[ ']\d{3})+(?!\d)(?:[.,]\d+)?|" if self.locale.decimal == "," else ""
        self.number_pattern = rf"(?:{spaced}\d++(?:[.,]\d++)*+|(?<![\w.)\]{TAKEN}])\.\d++)"

    def rules(self) -> list[Rule]:
        number, currency = self.number_pattern, any_of(self.currencies)
        measures = [unit for unit in self.units if unit not in "²³"]
        unit = rf"{any_of(measures)}[²³]?"
        scale = rf"(?: ?(?<scale>{any_of(self.scales)})(?:{END}|(?={currency})))"
        amount = rf"(?<low>{number})(?:(?<dash>[-–~〜]| [–~] ){currency}?(?<high>{number}))?"
        per = rf"(?:/(?<per>{unit}|\p{{Latin}}{{2,}}){END})?"
        short_forms = table(self.locale.abbreviations)
        symbols = [key for key in self.words if not key.isalpha() and key not in ("*", "<", ">", "^")]
        operand = rf"[\p{{L}}\d){TAKEN}]"
        return [
            Rule(_ADDRESS, self._address, needs=r"\w\.\w|://"),
            Rule(
                rf"{START}(?<![/.])(?<short>{any_of(short_forms)})(?:(?<=\.)|{END})", lambda m: short_forms[m[0]], "."
            ),
            Rule(
                r"(?<![\d/.-])(?<y>\d{4})(?<s>[-/.])(?<a>\d\d?)(?P=s)(?<b>\d\d?)(?:T(?=\d\d:)|(?![/.-]?\d))", self._date
            ),
            Rule(
                rf"{START}(?<![/.-])(?<a>\d\d?)(?:/(?<b>\d\d?)/(?<y>\d{{4}}|\d\d)"
                rf"|(?<s>[.-])(?<b>\d\d?)(?P=s)(?<y>\d{{4}}))"
                r"(?![/.-]?\d)",
                self._date,
            ),
            Rule(r"(?<=\d[:h]\d\d(?: ?[ap]m)?) ?[-–~〜] ?(?=\d\d?[:h]\d\d)", self.words["to"]),
            *self.early_rules(),
            Rule(
                rf"(?<![\d:])(?<h>[01]?\d|2[0-4])[:：](?<m>[0-5]\d)(?:[:：](?<s>[0-5]\d))?"
                rf"(?![:.]?\d){self.after_time}",
                self._time,
            ),
            Rule(_PHONE, self._phone),
            Rule(r"(?<=\d ?)[-–](?= ?\d[\d .,+*×/-]*=)", self.words["−"]),
            Rule(
                rf"(?<sign>{SIGN})?(?<!{LETTER})(?<currency>{currency}) ?(?<sign>[-−])?{amount}{scale}?{per}",
                self._money,
            ),
            Rule(rf"(?<sign>{SIGN})?{NUMBER_START}{amount}{scale}? ?(?<currency>{currency}){END}{per}", self._money),
            Rule(
                rf"{START}(?<!\d[.,/])(?:(?<whole>\d{{1,6}})[ -])?(?<top>\d{{1,3}})/(?<bottom>\d{{1,3}})(?![.,/]?\d)"
                rf"(?: ?(?<unit>{unit}){END}|(?<=\d)(?:th|rd)s?\b)?",
                self._fraction,
            ),
            Rule(r"(?<=\d)(?<!\b0) ?x ?(?=\d)", self.words.get("by", self.words["×"])),
            Rule(
                rf"(?<sign>{SIGN})?(?<!{LETTER}){NUMBER_START}{amount}(?<gap>[ -]?)(?<unit>{unit})"
                rf"(?:(?<!\p{{L}})|{END})(?!['&]\w){per}",
                self._measure,
            ),
            *self.late_rules(),
            Rule(r"(?<=\d\p{L}{0,2}) ?[~〜] ?(?=\d)|(?<=\d\p{Han}{1,2})[-–](?=\d)", self.words["to"]),
            Rule(
                r"(?<=\d|(?<!\p{L})\p{Latin}|\))⁻?[⁰¹²³⁴-⁹]+",
                lambda m: self.power(m[0].translate(_SUPERSCRIPTS)),
                "[⁰¹²³⁴-⁹]",
            ),
            Rule(rf"(?<sign>{SIGN})?{amount}", self._bare),
            Rule(
                rf"(?<={operand} )[*<>^](?= [-\w({TAKEN}])|(?<={operand})[*^](?=[\w({TAKEN}])|[<>](?= ?{TAKEN})",
                lambda m: self.words.get(m[0]),
                "[*<>^]",
            ),
            Rule(any_of(symbols), lambda m: self.words[m[0]], r"[\p{S}&@§¶]"),
            Rule(r"[%°\p{Sc}][CF]?(?<!\$[CF])", self._lone_unit, r"[%°\p{Sc}]"),
            Rule(rf"(?<=[\w{TAKEN}])_+(?=[\w{TAKEN}])", " ", "_"),
            Rule(rf"(?<={operand} ?)/(?= ?[\w{TAKEN}])", self.slash, "/"),
        ]

    def early_rules(self) -> list[Rule]:
        """Those that go before times, money and measures."""
        return []

    def late_rules(self) -> list[Rule]:
        """Those that go before bare numbers."""
        return []

    def join(self, *words: str) -> str:
        return self.space.join(filter(None, words))

    def cardinal(self, number: int, style: str = "") -> str:
        return in_words(number, self.cldr, style or self.locale.cardinal)

    def digits(self, text: str) -> str:
        zero = self.digit_zero or self.cardinal(0)
        return self.join(*(self.cardinal(int(digit)) if int(digit) else zero for digit in text))

    def integer(self, text: str, style: str = "") -> str:
        if len(text) > MOST_DIGITS or (len(text) > 1 and text[0] == "0"):
            return self.digits(text)
        return self.cardinal(int(text), style)

    def parse(self, text: str) -> tuple[str, str] | None:
        """A number's digits before and after its decimal mark. The language's own marks decide 1,234 and 1.234."""
        text = text.replace(" ", "").replace("'", "")
        for decimal in (self.decimal, "." if self.decimal == "," else ","):
            group = "," if decimal == "." else "."
            whole, _, fraction = text.partition(decimal)
            grouped = regex.fullmatch(rf"[1-9]\d{{0,2}}(?:(?:[{group}]\d{{3}})+|(?:,\d\d)+,\d{{3}})", whole)
            if not fraction.strip("0123456789") and (grouped or (group not in whole and self.is_decimal(decimal))):
                return whole.replace(group, ""), fraction
        return None

    def is_decimal(self, mark: str) -> bool:
        return mark in (".", self.decimal)  # in English, 1,2 is a list

    def number(self, text: str, style: str = "") -> str:
        if not (parsed := self.parse(text)):  # a version, an address or a list
            dot = self.words["point" if self.decimal == "." else "dot"]
            return ", ".join(
                f"{self.space}{dot}{self.space}".join(map(self.integer, part.split("."))) for part in text.split(",")
            )
        whole, fraction = parsed
        if not fraction:
            return self.integer(whole, style)
        point = self.words["dot" if self.decimal == "," and "," not in text else "point"]
        tail = self.integer(fraction) if self.whole_decimals and len(fraction) < 3 else self.digits(fraction)
        return self.join(whole and self.integer(whole), point, tail)

    def bare(self, text: str, before: str, after: str) -> str:
        """A number with no unit, between the text `before` and `after` it."""
        if text.isdigit() and len(text) > 6 and not text.endswith("000"):
            return self.digits(text)
        return self.number(text, self.style_before(after))

    def style_before(self, after: str) -> str:
        """How to count whatever `after` begins with."""
        noun = regex.match(r" (\p{Ll}+)", after)
        if not noun or noun[1] in self.locale.not_nouns.split():
            return ""
        return self.locale.feminine if regex.fullmatch(self.locale.feminine_nouns, noun[1]) else self.locale.masculine

    def is_plural(self, amount: str) -> bool:
        return amount != "1"

    def inflect(self, noun: str, plural: bool) -> str:
        form = noun.lstrip("♀").split("|")[-1 if plural else 0]
        return regex.sub(r"\((\w+)\)", r"\1" if plural else "", form)

    def count(self, amount: str, noun: str, *, low: str = "", scale: str = "", plural: bool | None = None) -> str:
        """So many of `noun`, or from `low` to so many."""
        style = self.locale.feminine if noun[0] == "♀" else self.locale.masculine
        if scale:
            style = self.style_before(f" {scale}")
        words = self.join(self.number(amount, "" if noun == self.units["%"] else style), scale)
        if low:
            words = self.join(self.number(low), self.words["to"], words)
        name = self.inflect(noun, bool(scale or low or self.is_plural(amount)) if plural is None else plural)
        if self.locale.of and regex.search(r"[mb]il[lhi]\w+$", words):
            name = "d'" + name if self.cldr.startswith("fr") and name[0] in "eh" else self.locale.of + name
        return name.format(words) if "{}" in name else self.join(words, name)

    def unit_noun(self, unit: str) -> str | None:
        if unit in self.units or unit[-1] not in "²³":
            return self.units.get(unit)
        base, power = self.units.get(unit[:-1], ""), self.units.get(unit[-1])
        if not power or "{}" in base:
            return None
        return "|".join(self.inflect(power, many).format(self.inflect(base, many)) for many in (False, True))

    def power(self, exponent: str) -> str:
        words = self.join(self.words["minus"] if exponent[0] == "-" else "", self.integer(exponent.lstrip("-")))
        return self.words["power"].format(words) if "power" in self.words else self.join(self.words["^"], words)

    def fraction(self, top: int, bottom: int, whole: str) -> str:
        words = table(self.common_fractions).get(f"{top}/{bottom}") or self.locale.fraction.format(
            self.cardinal(top), self.cardinal(bottom)
        )
        return self.join(whole and self.join(self.integer(whole), self.words.get("mixed", self.words["and"])), words)

    def year(self, text: str) -> str:
        return self.integer(text)

    def day(self, day: int, before: str) -> str:
        return self.cardinal(day)

    def month(self, month: int) -> str:
        return self.months[month - 1] if self.months else self.cardinal(month)

    def date(self, year: str, month: int, day: int, before: str) -> str:
        return self.locale.date.format(year=self.year(year), month=self.month(month), day=self.day(day, before))

    def hour(self, hour: int) -> str:
        return self.cardinal(hour, self.locale.feminine)

    def minute(self, minute: int) -> str:
        return self.cardinal(minute)

    def time(self, hour: int, minute: int) -> str:
        hours = self.count(str(hour), self.units["h"]) if "{hours}" in self.locale.time else ""
        return self.locale.time.split("|")[minute > 0].format(h=self.hour(hour), m=self.minute(minute), hours=hours)

    def slash(self, match: Match) -> str:
        between_numbers = match.string[match.start() - 1] == match.string[match.end()] == TAKEN
        return self.words["slash"] if between_numbers else " " if self.space else "、"

    def _signed(self, match: Match, words: str) -> str:
        sign = match["sign"]
        return self.join(self.words["+" if sign == "+" else "minus"], words) if sign else words

    def _per(self, match: Match, words: str) -> str:
        if not (per := match["per"]):
            return words
        noun = self.words.get(f"per-{per}") or self.unit_noun(per) or per
        return self.locale.per.format(words, self.inflect(noun, False).replace("{}", ""))

    def _address(self, match: Match) -> str:
        address = regex.sub(r"^https?://|/$", "", match[0])
        words = []
        for token in regex.findall(r"[A-Za-z]+|\d+|.", address):
            if token.isdigit():
                words.append(self.integer(token) if len(token) < 3 else self.digits(token))
            elif token.isalpha():
                words.append("w w w" if token == "www" else token)
            else:  # a mark with no name is a pause
                words.append(self.words.get(_ADDRESS_MARKS.get(token, token), ","))
        return " ".join(words).replace(" ,", ",")

    def _date(self, match: Match) -> str | None:
        first, second = int(match["a"]), int(match["b"])
        year_first = match.start("y") < match.start("a")
        orders = [(first, second), (second, first)]
        if len(match["y"]) == 2 and "{year}" in self.locale.date[:6]:
            return None  # where the year comes first, 24/03/05 could be anything
        for month, day in orders[:1] if year_first else orders if self.month_first else orders[::-1]:
            try:
                date(2000, month, day)
            except ValueError:
                continue
            return self.date(match["y"], month, day, before_match(match)) + (", " if match[0][-1] == "T" else "")
        return None

    def _time(self, match: Match) -> str:
        seconds = match.groupdict().get("s") or "00"
        words = self.time(int(match["h"]), int(match["m"] or 0))
        return (
            words
            if seconds == "00"
            else self.join(words, self.words.get("with", ""), self.count(str(int(seconds)), self.units["s"]))
        )

    def _phone(self, match: Match) -> str | None:
        groups = regex.findall(r"\d+", match[0])
        if sum(map(len, groups)) < 7 or (match[0][0] == "+" and regex.fullmatch(r"\+\d{1,3}(?:[ .]?000)+", match[0])):
            return None
        words = (", " if self.space else "、").join(map(self.digits, groups))
        return self.join(self.words["+"], words) if match[0][0] == "+" else words

    def _money(self, match: Match) -> str:
        major, _, minor = self.currencies[match["currency"]].partition("/")
        amount, low = (match["high"], match["low"]) if match["high"] else (match["low"], "")
        scale = self.scales[match["scale"]] if match["scale"] else ""
        whole, cents = self.parse(amount) or ("", "")
        if cents == "00":
            amount = whole or "0"
        if minor and len(cents) == 2 and int(cents) and not scale and not low:
            words = self.count(str(int(cents)), minor)
            if whole.strip("0"):
                words = self.join(self.count(whole, major), self.words["with"], words)
        else:
            words = self.count(amount, major, low=low, scale=scale, plural=self.describes(match, major))
        return self._per(match, self._signed(match, words))

    def describes(self, match: Match, noun: str) -> bool | None:
        """False where an amount is an adjective, and so singular."""
        return None

    def _measure(self, match: Match) -> str | None:
        whole_unit = self.units.get(f"{match['unit']}/{match['per']}")
        noun = whole_unit or self.unit_noun(match["unit"])
        if not noun:
            return None
        amount, low = (match["high"], match["low"]) if match["high"] else (match["low"], "")
        words = self._signed(match, self.count(amount, noun, low=low, plural=self.describes(match, noun)))
        return words if whole_unit else self._per(match, words)

    def _lone_unit(self, match: Match) -> str | None:
        noun = self.units.get(match[0]) or self.currencies.get(match[0], "").partition("/")[0]
        if not noun or (match[0] == "$" and match.string[match.end() :][:1].strip(" .,)")):
            return None  # $HOME, or a formula
        return self.inflect(noun, True).replace("{}", "").strip()

    def _fraction(self, match: Match) -> str | None:
        top, bottom = int(match["top"]), int(match["bottom"])
        if not 0 < top < bottom or "0" in (match["top"][0], match["bottom"][0]):
            return None
        words = self.fraction(top, bottom, match["whole"] or "")
        if not match["unit"]:
            return words
        name = self.inflect(self.unit_noun(match["unit"]) or match["unit"], bool(match["whole"]))
        return name.format(words) if "{}" in name else self.join(words, name)

    def _bare(self, match: Match) -> str:
        before, after = before_match(match), match.string[match.end() : match.end() + 30]
        words = self.bare(match["low"], before, after)
        if match["high"]:
            # After a letter, it is a code: A1-2.
            link = "," if regex.search(rf"{LETTER}-?$", before) else self.space + self.words["to"]
            words = self.join(words + link, self.bare(match["high"], before, after))
        return self._signed(match, words)


def before_match(match: Match) -> str:
    return match.string[max(0, match.start() - 30) : match.start()]
