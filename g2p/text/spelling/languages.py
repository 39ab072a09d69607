"""What each language other than English needs beyond its tables: ordinals, years, counting words."""

import regex

from mlx_engines.g2p.text.abbreviations import GERMAN_ARTICLES
from mlx_engines.g2p.text.spelling.locales import table
from mlx_engines.g2p.text.spelling.rules import Match, Rule, any_of
from mlx_engines.g2p.text.spelling.speller import END, NUMBER_START, START, YEAR, Speller, before_match

_SMALL = rf"{NUMBER_START}(?<n>[1-9]\d{{0,2}})"
_HOURS_AND_MINUTES = rf"{START}(?<h>[01]?\d|2[0-4]) ?h ?(?<m>[0-5]\d)(?:min)?{END}"  # 14h30


class Romance(Speller):
    whole_decimals = True
    ordinal_marks = "º .º=masculine; ª .ª=feminine"
    first_of_month = ""

    def early_rules(self) -> list[Rule]:
        marks = table(self.ordinal_marks)
        return [
            Rule(
                rf"{_SMALL}(?<mark>{any_of(marks)}){END}",
                lambda m: self.cardinal(int(m["n"]), f"ordinal-{marks[m['mark']]}"),
            ),
            Rule(rf"{NUMBER_START}1°?(?= (?:de )?{any_of(self.months)})", self.day(1, "")),
            Rule(_HOURS_AND_MINUTES, self._time),
        ]

    def day(self, day: int, before: str) -> str:
        return self.first_of_month if day == 1 else self.cardinal(day)


class Spanish(Romance):
    ordinal_marks = Romance.ordinal_marks + "; er .er=masculine-adjective"
    first_of_month = "primero"
    common_fractions = "1/2=medio; 1/3=un tercio; 2/3=dos tercios; 1/4=un cuarto; 3/4=tres cuartos"
    after_time = rf"(?: ?h{END})?"

    def __init__(self, language: str, region: str) -> None:
        super().__init__(language, region)
        if region in ("AR", "CL", "CO", "MX", "UY"):
            self.currencies["$"] = self.currencies["MXN"]


class Portuguese(Romance):
    first_of_month = "primeiro"
    common_fractions = "1/2=meio; 1/3=um terço; 2/3=dois terços; 1/4=um quarto; 3/4=três quartos"
    after_time = rf"(?: ?(?:h|horas){END})?"


class French(Romance):
    ordinal_marks = "er e ème eme è nd=masculine; re ère nde=feminine"
    first_of_month = "premier"
    common_fractions = "1/2=un demi; 1/3=un tiers; 2/3=deux tiers; 1/4=un quart; 3/4=trois quarts"

    def is_plural(self, amount: str) -> bool:
        return (self.parse(amount) or (amount,))[0] not in ("", "0", "1")

    def minute(self, minute: int) -> str:
        return self.cardinal(minute, self.locale.feminine)


class Italian(Romance):
    first_of_month = "primo"
    common_fractions = "1/2=mezzo; 1/3=un terzo; 2/3=due terzi; 1/4=un quarto; 3/4=tre quarti"

    def early_rules(self) -> list[Rule]:
        # The degree sign is how most people type the ordinal's mark: il 3° piano.
        typed = Rule(
            rf"(?<=\b(?:[Ii]l|al|del|nel|dal|sul|un) ){_SMALL}°(?!C)",
            lambda m: self.cardinal(int(m["n"]), "ordinal-masculine"),
        )
        return [typed, *super().early_rules()]

    def cardinal(self, number: int, style: str = "") -> str:
        # Only 1 agrees with its noun; a last "tre" is stressed.
        words = super().cardinal(number, "" if number != 1 and style.startswith("cardinal") else style)
        return regex.sub(r"(?<=\w)tre\b", "tré", words)


class German(Speller):
    common_fractions = "1/2=ein halb; 1/3=ein Drittel; 2/3=zwei Drittel; 1/4=ein Viertel; 3/4=drei Viertel"
    after_time = r"(?: Uhr\b)?"

    def early_rules(self) -> list[Rule]:
        def ordinal(match: Match) -> str:
            return self.day(int(match["n"]), before_match(match))

        return [
            Rule(rf"{_SMALL}\.(?= ?{any_of(self.months)}\b| (?:bis|und) \d\d?\.)", ordinal),
            Rule(rf"(?<=\b(?i:{any_of(GERMAN_ARTICLES)}) ){_SMALL}\.(?= [\w\ufffc])", ordinal),
            Rule(rf"{START}(?<h>[01]?\d|2[0-4])\.(?<m>[0-5]\d) Uhr\b", self._time),
            Rule(rf"{NUMBER_START}(?<n>1[1-9]\d0|\d0)er", lambda m: self.year(m["n"]) + "er"),
        ]

    def day(self, day: int, before: str) -> str:
        word = "".join(before.lower().split()[-1:])
        return self.cardinal(day, "ordinal") + ("n" if word in ("bis", "und") else GERMAN_ARTICLES.get(word, "r"))

    def year(self, text: str) -> str:
        return self.integer(text, "numbering-year")

    def hour(self, hour: int) -> str:
        return self.cardinal(hour, self.locale.masculine)

    def style_before(self, after: str) -> str:
        if not (noun := regex.match(r" (\p{Lu}\p{Ll}+)", after)):
            return ""
        return self.locale.feminine if regex.fullmatch(self.locale.feminine_nouns, noun[1]) else self.locale.masculine

    def bare(self, text: str, before: str, after: str) -> str:
        if regex.fullmatch(YEAR, text) and not self.style_before(after):
            return self.year(text)
        return super().bare(text, before, after)


class Vietnamese(Speller):
    def early_rules(self) -> list[Rule]:
        return [
            Rule(_HOURS_AND_MINUTES, self._time),
            Rule(
                r"(?<=[Nn]gày )(\d\d?)/(\d\d?)(?![/\d])",
                lambda m: f"{self.cardinal(int(m[1]))} tháng {self.month(int(m[2]))}",
            ),
            Rule(r"(?<=[Tt]háng )(\d\d?)/(\d{4})(?!\d)", lambda m: f"{self.month(int(m[1]))} năm {self.year(m[2])}"),
            Rule(r"(?<=[Tt]h(?:ứ|áng) )4(?![.,]?\d)", "tư"),
            Rule(r"(?<=[Tt]hứ )1(?![.,]?\d)", "nhất"),
        ]

    def month(self, month: int) -> str:
        return "tư" if month == 4 else self.cardinal(month)

    def date(self, year: str, month: int, day: int, before: str) -> str:
        words = super().date(year, month, day, before)
        return words.removeprefix("ngày ") if before.lower().endswith("ngày ") else words


class Hindi(Speller):
    common_fractions = "1/2=आधा; 1/3=एक तिहाई; 1/4=एक चौथाई; 3/4=तीन चौथाई"
    after_time = "(?: बजे)?"

    def early_rules(self) -> list[Rule]:
        return [
            Rule(rf"{_SMALL}(?<end>वाँ|वां|वीं|वें)", lambda m: self.cardinal(int(m["n"])) + m["end"]),
            Rule(rf"{_SMALL}(?:ला|रा|था|ठा){END}", lambda m: self.cardinal(int(m["n"]), "ordinal-masculine")),
            Rule(rf"{_SMALL}(?:ली|री|थी|ठी){END}", lambda m: self.cardinal(int(m["n"]), "ordinal-feminine")),
            Rule(
                rf"(?<=(?:सन्?|वर्ष|साल|{any_of(self.months)}),? ){YEAR}(?![.,]?\d)|{NUMBER_START}{YEAR}(?= में)",
                lambda m: self.year(m[0]),
            ),
        ]

    def year(self, text: str) -> str:
        if not 1100 <= int(text) < 2000:
            return self.integer(text)
        hundreds, rest = divmod(int(text), 100)
        return self.join(self.cardinal(hundreds), "सौ", self.cardinal(rest) if rest else "")


class Arabic(Speller):
    common_fractions = "1/2=نصف; 1/3=ثلث; 1/4=ربع; 3/4=ثلاثة أرباع"
    _HOURS = "الواحدة,الثانية,الثالثة,الرابعة,الخامسة,السادسة,السابعة,الثامنة,التاسعة,العاشرة,الحادية عشرة,الثانية عشرة"

    def is_plural(self, amount: str) -> bool:
        return amount.isdigit() and 3 <= int(amount[-2:]) <= 10

    def hour(self, hour: int) -> str:
        return self._HOURS.split(",")[(hour - 1) % 12]

    def time(self, hour: int, minute: int) -> str:
        # Hours are named on the twelve-hour clock.
        return super().time(hour, minute) + (" مساءً" if 12 < hour < 24 else "")


class Chinese(Speller):
    month_first = True
    _MEASURE_WORDS = regex.compile(
        " ?(?:[个個只隻本次天位名件条條张張台辆輛杯瓶种種份岁歲周週家块塊元米斤倍点點万萬亿億千百人]"
        "|年(?![级級])|小[时時]|分[钟鐘]|公[里斤])"
    )

    def early_rules(self) -> list[Rule]:
        return [
            Rule(
                rf"{NUMBER_START}(?:1\d|20)\d\d(?<!1000)(?=(?:[-–~到至]\d{{4}})? ?年(?!前|[的嘅][历歷]史))",
                lambda m: self.year(m[0]),
            ),
            Rule(r"(?<=\ufffc)[-–~](?=\ufffc)", self.words["to"], "[-–~]"),
            Rule(r"(?<![\d.])0([1-9])(?= ?[月日号號])", lambda m: self.cardinal(int(m[1]))),
        ]

    def cardinal(self, number: int, style: str = "") -> str:
        return super().cardinal(number, self.locale.masculine if number >= 1000 else style)

    def bare(self, text: str, before: str, after: str) -> str:
        if text == "2" and not before.rstrip().endswith("第") and self._MEASURE_WORDS.match(after):
            return "两"
        return super().bare(text, before, after)

    def style_before(self, after: str) -> str:
        return ""

    def year(self, text: str) -> str:
        return self.digits(text)

    def hour(self, hour: int) -> str:
        return self.cardinal(hour, self.locale.masculine)

    def minute(self, minute: int) -> str:
        return self.integer(f"{minute:02}")


class Cantonese(Chinese):
    """Mandarin's numerals, which Cantonese reads with its own sounds, and Hong Kong's dollars."""

    _MEASURE_WORDS = regex.compile(f"{Chinese._MEASURE_WORDS.pattern}| ?[蚊間间部架碗碟粒對对樽]")

    def __init__(self, language: str, region: str) -> None:
        super().__init__("zh", region)
        self.currencies["$"] = "蚊"


class Japanese(Speller):
    """Kanji numerals with the counter left in place: the reader chooses 三十日's sound, as it does for digits."""

    month_first = True
    digit_zero = "ゼロ"

    def early_rules(self) -> list[Rule]:
        return [
            Rule(r"(?<![\d.])0([1-9])(?=[月日時分秒])", lambda m: self.cardinal(int(m[1]))),
            Rule(r"(?<![\d，])\d{1,3}(?:，\d{3})+(?!\d)", lambda m: self.integer(m[0].replace("，", ""))),
        ]


class Korean(Speller):
    month_first = True
    _NATIVE_COUNTERS = regex.compile(
        " ?(?:개(?![월국년])|명|살|시(?![즌리])|마리|잔|권|병|장|달(?!러)|가지|사람|번째|켤레|그루|곳)"
    )

    def early_rules(self) -> list[Rule]:
        return [
            Rule(r"(?<!\d)(\d{4})\. (1[0-2]|0?[1-9])\. (\d\d?)\.", lambda m: self.date(m[1], int(m[2]), int(m[3]), "")),
            Rule(rf"{NUMBER_START}(\d\d?)(?=월)", lambda m: self.month(int(m[1]))),
            Rule(rf"{NUMBER_START}0([1-9])(?=[일분초])", lambda m: self.cardinal(int(m[1]))),
            Rule(rf"{NUMBER_START}1(?= ?번째)", "첫"),
        ]

    def digits(self, text: str) -> str:
        return "".join(
            self.cardinal(int(digit)) if int(digit) or text[0] != "0" or len(text) < 3 else "공" for digit in text
        )

    def bare(self, text: str, before: str, after: str) -> str:
        if text.isdigit() and len(text) < 3 and self._NATIVE_COUNTERS.match(after) and not before.endswith("제"):
            is_clock = regex.match(" ?시(?!간)", after)
            return self.hour(int(text)) if is_clock else self.cardinal(int(text), "cardinal-native-attributive")
        return super().bare(text, before, after)

    def month(self, month: int) -> str:
        return {6: "유", 10: "시"}.get(month, self.cardinal(month))

    def hour(self, hour: int) -> str:
        return self.cardinal(hour, "cardinal-native-attributive" if hour <= 12 else "")
