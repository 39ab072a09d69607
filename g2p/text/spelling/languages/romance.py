"""What Spanish, French, Italian and Portuguese share."""

from functools import partial

import regex

from mlx_engines.g2p.text.spelling import roman, times
from mlx_engines.g2p.text.spelling.dates import is_date, short_for
from mlx_engines.g2p.text.spelling.locale import table
from mlx_engines.g2p.text.spelling.patterns import END, NUMBER_START, START, YEAR, after_match, follows
from mlx_engines.g2p.text.spelling.rules import DIGIT, Match, Rule, any_of
from mlx_engines.g2p.text.spelling.speller import Speller

_ALSO_WORDS = ("ago", "dez", "gen", "mag", "mar", "out", "set", "sept")
_LONGER_FORMS = ("janv", "févr", "juil", "juill", "sept", "sett", "febr")
_RANKED = r"(?i) (?:andar|año|ano|anno|aniversário|aniversario|classificato|grado|lugar|piano|piso|posto|puesto)\b"


class Romance(Speller):
    whole_decimals = reads_pairs = True
    ordinal_marks = "º .º=masculine; ª .ª=feminine"
    first_of_month = ""
    articles = ("(?!)", "(?!)")  # masculine and feminine: what an ordinal follows
    last_ordinal_ruler = 10  # later ones get a cardinal

    def first_rules(self) -> list[Rule]:
        masculine, feminine = self.articles
        return [
            Rule(
                rf"{START}(?<!\d[.,:/])(?<day>\d\d?)(?:er|ro|\.?[º°])?(?<of> de)?(?:-(?=\w+-\d)| )"
                rf"(?<month>\p{{L}}{{3,10}}+)(?<dot>\.)?(?:(?: del?|,)?[ -](?<year>{YEAR}){END})?",
                self._named_date,
            ),
            Rule(
                rf"{START}(?<month>\p{{L}}{{3,5}})\.(?=(?: de)? {YEAR}{END})",
                lambda m: None if (place := short_for(m["month"], self.months)) is None else self.months[place],
                DIGIT,
                YEAR,
            ),
            Rule(
                rf"(?<=\b(?i:{masculine}|(?<feminine>{feminine}))(?: |(?<='))){roman.SMALL}(?= \p{{L}}{{3}})"
                r"(?<!\b[IVX](?! (?:\p{Lu}|secolo)))",
                lambda m: self.ordinal(roman.value(m[0]), "feminine" if m["feminine"] else "masculine", m),
                roman.HAS_NUMERAL,
            ),
        ]

    def early_rules(self) -> list[Rule]:
        marks = table(self.ordinal_marks)
        return [
            Rule(
                rf"{START}{NUMBER_START}(?<n>[1-9]\d{{0,2}}(?:[. ]\d{{3}}){{1,3}}|[1-9]\d{{0,8}})"
                rf"(?<mark>{any_of(marks)}){END}(?<![-−]\d+º(?= C\b))",
                lambda m: self.ordinal(int(regex.sub(r"\D", "", m["n"])), marks[m["mark"]], m),
            ),
            # The degree sign is how most people type the ordinal's mark: il 3° piano.
            Rule(
                rf"{NUMBER_START}(?<n>[1-9]\d{{0,2}})°(?![CF]| [CF]\b)",
                lambda m: self.ordinal(int(m["n"]), "masculine", m) if self._is_ranked(m) else None,
                DIGIT,
                "°",
            ),
            Rule(
                rf"{START}(?<h>[01]?\d|2[0-4]) ?[hH] ?(?<m>[0-5]\d)(?:min)?{END}(?! m(?:in)?\b)",
                partial(times.clock, self),
                DIGIT,
                r"\d ?[hH] ?\d",
            ),
            Rule(
                rf"{NUMBER_START}(?<h>[01]?\d|2[0-4])\.(?<m>[0-5]\d)(?![.,]?\d){self.after_time}",
                lambda m: times.clock(self, m) if follows(self.cues.clock, m) else None,
                DIGIT,
                r"\d\.\d\d",
            ),
            Rule(r"(?<![\d.,-]|\d )\d{5}(?<!000)(?= \p{Lu}\p{Ll})", lambda m: self.postcode(m[0]), DIGIT, r"\d{5}"),
        ]

    def late_rules(self) -> list[Rule]:
        page = self.words["page"]
        return [
            Rule(rf"{START}pp?\.(?= ?\d)", page, DIGIT, r"p\."),
            Rule(rf"(?<=\d)x{END}", lambda m: None if "=" in m.string else self.words["times"], DIGIT, r"\dx"),
            Rule(r"(?<!\w)'(?=\d{2,3}\b(?!'))", "", DIGIT, r"'\d"),
        ]

    def ordinal(self, number: int, kind: str, match: Match | None = None) -> str:
        return self.cardinal(number, f"ordinal-{kind}")

    def bare(self, text: str, before: str, after: str) -> str:
        if regex.search(r"(?<!\p{L})\p{Lu}{1,3}$", before[-4:]):  # part of a name, which counts nothing: A1
            return self.number(text)
        words = super().bare(text, before, after)
        is_linked = regex.match(r" (?:d[ei] |d')", after)
        link = self.after_millions(words, after[1:]) if after and self.is_counted(after) and not is_linked else ""
        return self.join(words, link.strip().replace("d'", "de"))

    def style_before(self, after: str) -> str:
        # A feminine noun rules the numbers further back: duas mil pessoas, uma a duas horas.
        between = regex.match(r" mil(?= )| (?:a|à|e|et|o|ou|y) \d+", after)
        if between and super().style_before(after[between.end() :]) == self.locale.feminine:
            return self.locale.feminine
        return super().style_before(after)

    def postcode(self, text: str) -> str:
        return self.digits(text)

    def day(self, day: int, before: str) -> str:
        return self.first_of_month if day == 1 else self.cardinal(day)

    def regnal(self, number: int, match: Match, *, is_ruler: bool, is_queen: bool) -> str:
        if is_ruler and number <= self.last_ordinal_ruler:
            return self.ordinal(number, "feminine" if is_queen else "masculine")
        return self.cardinal(number)

    def fraction(self, top: int, bottom: int, whole: str, after: str) -> str:
        words = super().fraction(top, bottom, whole, after)
        is_feminine = after.startswith(" ♀") or self.style_before(after) == self.locale.feminine
        if (top, bottom) == (1, 2) and is_feminine and words.endswith("o"):
            return regex.sub(r"^uno\b", "una", words[:-1]) + "a"
        return words

    def _is_dated(self, match: Match) -> bool:
        return bool(match["dot"]) and follows("|".join(["le", *self.locale.weekdays.split()]), match)

    def _is_ranked(self, match: Match) -> bool:
        return follows(self.articles[0], match) or bool(regex.match(_RANKED, after_match(match)))

    def _named_date(self, match: Match) -> str | None:
        place, day = short_for(match["month"], self.months), int(match["day"])
        if place is None or not is_date(place + 1, day):
            return None
        is_short = match["month"].lower() != self.months[place]
        if is_short and len(match["month"]) > 3 and match["month"].lower() not in _LONGER_FORMS:
            return None
        is_word = is_short and match["month"].lower() in _ALSO_WORDS
        if is_word and not (
            match["year"] or (match["dot"] and after_match(match)) or match["of"] or self._is_dated(match)
        ):
            return None
        words = self.date(match["year"] or "", place + 1, day, "")
        return words + "." if match["dot"] and not is_short and not match["year"] else words
