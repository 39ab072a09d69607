"""How a language says numbers, dates and times. Each language's class changes what differs, and adds its own rules."""

import regex

from mlx_engines.g2p.text.spelling.locale import CURRENCIES, Locale, table
from mlx_engines.g2p.text.spelling.numerals import MOST_DIGITS, in_words
from mlx_engines.g2p.text.spelling.patterns import END, before_match
from mlx_engines.g2p.text.spelling.rules import TAKEN, Match, Rule, any_of, compiled
from mlx_engines.g2p.text.spelling.units import DOUBTFUL_UNITS, in_any_case, with_prefixes

_CODES_THAT_ARE_WORDS = ("ARS", "BOB", "CAD", "COP", "CRC", "DOP", "PEN", "VES")  # in lower case


class Speller:
    locale: Locale
    month_first = False  # in 01/02/2024
    whole_decimals = False  # 3,14 is "three comma fourteen"
    digit_zero = ""  # zero in a string of digits, if it has its own name
    reads_pairs = False  # a code written 38 12 27 is three numbers
    common_fractions = ""
    pads_clock = True  # a clock that shows seconds shows two digits for the hour, so 1:23:45 is a duration
    after_time = ""  # a pattern for the word that may follow a time, and that the reading includes

    def __init__(self, language: str, region: str) -> None:
        self.language, self.region, self.cues = language, region, self.locale.cues
        self.cldr = f"{language}_{region}" if f"{language}_{region}" in ("pt_PT", "fr_BE", "fr_CH") else language
        self.words, self.scales = table(self.locale.words), table(self.locale.scales)
        self.months, self.space = self.locale.months.split(), self.locale.space
        self.comma = ", " if self.space else "、"
        self.decimal = "." if region in ("CH", "MX", "US", "419") else self.locale.decimal

        self.units = with_prefixes(table(self.locale.units), self.locale.prefixes)
        self._folded = in_any_case(self.units)
        self.currencies = CURRENCIES | table(self.locale.currencies)
        self.currencies |= {
            code.lower(): noun
            for code, noun in self.currencies.items()
            if len(code) == 3 and code.isupper() and code not in _CODES_THAT_ARE_WORDS
        }

        # Where the comma groups digits, "5 100" may be two numbers.
        groups = r"(?:[ ']\d{3})+" if self.locale.decimal == "," else r"(?: \d{3}){2,}|\d{1,3} 000"
        self.number_pattern = (
            rf"(?:(?:\d{{1,3}}{groups})(?!\d)(?:[.,]\d+)?|\d++(?:[.,]\d++)*+|(?<![\w.)\]{TAKEN}])\.\d++)"
        )
        # Any short Latin word, for `unit_noun` to look up: a list of them all would be slow to compile.
        others = [unit for unit in self.units if not (unit.isascii() and unit.isalpha()) and unit not in "²³"]
        self.unit_pattern = rf"(?:{any_of(others)}|[A-Za-zμΩ]{{1,5}}+(?:/[Hh](?!\w))?)(?:[²³]|(?<=m)[23](?![.,]?\d))?"
        self.currency_pattern = any_of(self.currencies)

    def first_rules(self) -> list[Rule]:
        """Those that go before dates, codes and abbreviations."""
        return []

    def early_rules(self) -> list[Rule]:
        """Those that go before times, money and measures."""
        return []

    def late_rules(self) -> list[Rule]:
        """Those that go before bare numbers."""
        return []

    def last_rules(self) -> list[Rule]:
        """Those that go after numbers and symbols."""
        return []

    def join(self, *words: str) -> str:
        return self.space.join(filter(None, words))

    def signed(self, match: Match, words: str) -> str:
        sign = match["sign"]
        return self.join(self.words["+" if sign == "+" else "minus"], words) if sign else words

    def cardinal(self, number: int, style: str = "") -> str:
        return in_words(number, self.cldr, style or self.locale.cardinal)

    def digits(self, text: str) -> str:
        zero = self.digit_zero or self.cardinal(0)
        return self.join(*(self.cardinal(int(digit)) if int(digit) else zero for digit in text))

    def dialled(self, text: str) -> str:
        """One group of a phone number."""
        return self.digits(text)

    def label(self, text: str) -> str:
        """Digits that are part of a name: A320, 1080p."""
        return self.digits(text) if len(text) > 4 and not text.endswith("00") else self.integer(text)

    def regnal(self, number: int, match: Match, *, is_ruler: bool, is_queen: bool) -> str:
        """A Roman numeral after a name."""
        return self.cardinal(number)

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
            grouped = compiled(rf"[1-9]\d{{0,2}}(?:(?:[{group}]\d{{3}})+|(?:,\d\d)+,\d{{3}})").fullmatch(whole)
            if not fraction.strip("0123456789") and (grouped or (group not in whole and self.is_decimal(decimal))):
                return whole.replace(group, ""), fraction
        return None

    def is_decimal(self, mark: str) -> bool:
        return mark in (".", self.decimal)  # in English, 1,2 is a list

    def number(self, text: str, style: str = "") -> str:
        if not (parsed := self.parse(text)):  # a version, an address or a list
            dot = self.words["point" if self.decimal == "." else "dot"]
            parts = text.replace(" ", ",").replace("'", ",").split(",")
            return ", ".join(f"{self.space}{dot}{self.space}".join(map(self.integer, p.split("."))) for p in parts)
        whole, fraction = parsed
        if not fraction:
            return self.integer(whole, style)
        point = self.words["dot" if self.decimal == "," and "," not in text else "point"]
        tail = self.integer(fraction) if self.whole_decimals and len(fraction) < 3 else self.digits(fraction)
        return self.join(whole and self.integer(whole), point, tail)

    def bare(self, text: str, before: str, after: str) -> str:
        """A number with no unit, between the text `before` and `after` it."""
        return self.number(text, self.style_before(after))

    def is_counted(self, after: str) -> bool:
        """Whether `after` begins with what a quantity has: a unit, a currency or a noun."""
        word = compiled(r" ?(\p{L}+)").match(after)
        if word and word[1] in self.locale.not_nouns.split():
            return False
        return self.is_measured(after) or bool(compiled(self.cues.counted).match(after))

    def is_measured(self, after: str) -> bool:
        found = compiled(rf" ?(?:{self.currency_pattern}|(?<unit>{self.unit_pattern})){END}(?!')").match(after)
        return bool(
            found and (not found["unit"] or (found["unit"] not in DOUBTFUL_UNITS and self.unit_noun(found["unit"])))
        )

    def style_before(self, after: str) -> str:
        """How to count whatever `after` begins with."""
        noun = compiled(r" (\p{Ll}+)").match(after)
        if not noun or noun[1] in self.locale.not_nouns.split():
            return ""
        is_feminine = compiled(self.locale.feminine_nouns).fullmatch(noun[1])
        return self.locale.feminine if is_feminine else self.locale.masculine

    def is_plural(self, amount: str) -> bool:
        return amount != "1"

    def inflect(self, noun: str, plural: bool) -> str:
        form = noun.lstrip("♀").split("|")[-1 if plural else 0]
        return regex.sub(r"\((\w+)\)", r"\1" if plural else "", form) if "(" in form else form

    def count(self, amount: str, noun: str, *, low: str = "", scale: str = "", plural: bool | None = None) -> str:
        """So many of `noun`, or from `low` to so many."""
        style = self.locale.feminine if noun[0] == "♀" else self.locale.masculine
        if scale:
            style = self.style_before(f" {scale}")
        words = self.join(self.number(amount, "" if noun == self.units["%"] else style), scale)
        if low:
            words = self.join(self.number(low), self.words["to"], words)
        name = self.inflect(noun, bool(scale or low or self.is_plural(amount)) if plural is None else plural)
        return name.format(words) if "{}" in name else self.join(words, self.after_millions(words, name) + name)

    def after_millions(self, words: str, noun: str) -> str:
        """What comes between a number and its noun: deux millions d'euros."""
        if not (self.locale.of and compiled(r"\b(?:m|b|tr)il+(?:i?[oó]n|iard|h[ãõ])\w*$").search(words)):
            return ""
        return "d'" if self.language == "fr" and noun[0] in "aeéhiou" else self.locale.of

    def describes(self, match: Match) -> bool | None:
        """False where an amount is an adjective, and so singular."""
        return None

    def unit_noun(self, unit: str) -> str | None:
        unit = unit[:-1] + {"2": "²", "3": "³"}.get(unit[-1], unit[-1])
        if noun := self.units.get(unit) or self._folded.get(unit.lower()):
            return noun
        if len(unit) < 2 or unit[-1] not in "²³":
            return None
        base, power = self.unit_noun(unit[:-1]), self.units.get(unit[-1])
        if not base or not power or "{}" in base:
            return None
        return "|".join(self.inflect(power, many).format(self.inflect(base, many)) for many in (False, True))

    def power(self, exponent: str) -> str:
        if named := self.words.get(f"power-{exponent}"):
            return named
        size = exponent.lstrip("-")
        words = self.join(self.words["minus"] * (exponent[0] == "-"), self.number(size) if size[0].isdigit() else size)
        return self.words["power"].format(words) if "power" in self.words else self.join(self.words["^"], words)

    def denominator(self, bottom: int) -> str | None:
        """The noun for such a part, in a language that has one."""
        return None

    def fraction(self, top: int, bottom: int, whole: str, after: str) -> str:
        noun = self.denominator(bottom)
        words = table(self.common_fractions).get(f"{top}/{bottom}") or (
            self.count(str(top), noun) if noun else self.quotient(str(top), str(bottom))
        )
        return self.join(whole and self.join(self.integer(whole), self.words.get("mixed", self.words["and"])), words)

    def quotient(self, top: str, bottom: str) -> str:
        return self.locale.fraction.format(self.number(top), self.number(bottom))

    def year(self, text: str) -> str:
        return self.integer(text)

    def day(self, day: int, before: str) -> str:
        return self.cardinal(day)

    def month(self, month: int) -> str:
        return self.months[month - 1] if self.months else self.cardinal(month)

    def date(self, year: str, month: int, day: int, before: str) -> str:
        """`year` may be empty."""
        form = self.locale.date.split("|")[bool(year)]
        return form.format(year=year and self.year(year), month=self.month(month), day=self.day(day, before))

    def hour(self, hour: int) -> str:
        return self.cardinal(hour, self.locale.feminine)

    def minute(self, minute: int) -> str:
        return self.cardinal(minute)

    def time(self, hour: int, minute: int, second: int = 0) -> str:
        form = self.locale.time.split("|")[2 if second else minute > 0]
        parts = {"hours": (hour, "h"), "minutes": (minute, "min"), "seconds": (second, "s")}
        counts = {name: self.count(str(n), self.units[unit]) for name, (n, unit) in parts.items() if name in form}
        return form.format(h=self.hour(hour), m=self.minute(minute), **counts)

    def duration(self, hours: int, minutes: int, seconds: str) -> str:
        """`seconds` may have decimals."""
        amounts = {"h": str(hours), "min": str(minutes), "s": seconds}
        parts = [self.count(n, self.units[unit]) for unit, n in amounts.items() if n.strip("0.,")]
        *first, last = parts or [self.count("0", self.units["s"])]
        return self.join(*first, self.words.get("last", "") if first else "", last)

    def slash(self, match: Match) -> str:
        if not compiled(rf"(?r){TAKEN}(?: [\p{{L}}\p{{M}}]+){{0,2}}$").search(before_match(match)):
            return " " if self.space else "、"
        return self.words["slash"] if match.string[match.end()] == TAKEN else self.locale.per.format("", "")
