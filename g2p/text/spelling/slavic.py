"""Russian and Polish ordinals, where a plain number would be the wrong word: centuries, rulers and dates."""

from mlx_engines.g2p.text.spelling import roman
from mlx_engines.g2p.text.spelling.numerals import in_words
from mlx_engines.g2p.text.spelling.patterns import NUMBER_START, START, after_match, before_match, follows
from mlx_engines.g2p.text.spelling.rules import Match, Rule, compiled

_RUSSIAN_CASES = {"век": "", "века": "-genitive", "веке": "-locative", "веку": "-dative", "веком": "-ablative"}
_RUSSIAN_MONTHS = "января|февраля|марта|апреля|мая|июня|июля|августа|сентября|октября|ноября|декабря"
_POLISH_MONTHS = "stycznia|lutego|marca|kwietnia|maja|czerwca|lipca|sierpnia|września|października|listopada|grudnia"
_POLISH_STEMS = (
    "pierwsz drugi trzeci czwart piąt szóst siódm ósm dziewiąt dziesiąt jedenast dwunast trzynast czternast piętnast "
    "szesnast siedemnast osiemnast dziewiętnast"
)
_NUMERAL = rf"{START}{roman.SMALL}{roman.ENDS}"
_DAY = rf"{NUMBER_START}(?<!\d[-–])(?:0?[1-9]|[12]\d|3[01])"


def rules(language: str) -> list[Rule]:
    if language == "ru":
        return [Rule(_NUMERAL, _russian, roman.HAS_NUMERAL), Rule(rf"{_DAY}(?= (?:{_RUSSIAN_MONTHS})\b)", _russian_day)]
    return [
        Rule(_NUMERAL, _polish, roman.HAS_NUMERAL),
        Rule(rf"{_DAY}(?= (?:{_POLISH_MONTHS})\b)", lambda m: _polish_ordinal(int(m[0]), "ego")),
    ]


def _name_before(match: Match) -> str:
    name = compiled(r"(?r)(?<!\p{L})(\p{Lu}\p{Ll}+) $").search(before_match(match))
    return name[1] if name else ""


def _russian(match: Match) -> str | None:
    number, name = roman.value(match[0]), _name_before(match)
    noun = compiled(r" (\w+)").match(after_match(match))
    if noun and noun[1] in _RUSSIAN_CASES:
        return in_words(number, "ru", f"ordinal-masculine{_RUSSIAN_CASES[noun[1]]}")
    if name in ("Екатерина", "Елизавета", "Анна", "Мария", "Глава", "Часть"):
        return in_words(number, "ru", "ordinal-feminine")
    if name and not name.isascii():
        cases = {"а": "-genitive", "я": "-genitive", "е": "-locative", "у": "-dative", "ю": "-dative"}
        return in_words(number, "ru", f"ordinal-masculine{cases.get(name[-1], '')}")
    return None


def _russian_day(match: Match) -> str:
    return in_words(int(match[0]), "ru", "ordinal-neuter-genitive")


def _polish(match: Match) -> str | None:
    number, name = roman.value(match[0]), _name_before(match)
    if noun := compiled(r" (wieku?|w\.)(?!\w)").match(after_match(match)):
        return _polish_ordinal(number, "y" if noun[1] == "wiek" else "ym" if follows("we?|o|po", match) else "ego")
    if name and (len(match[0]) > 1 or not name.endswith("a")):
        is_feminine = name in ("Elżbieta", "Katarzyna", "Część")
        return _polish_ordinal(number, "a" if is_feminine else "ego" if name.endswith("a") else "y")
    return None


def _polish_ordinal(number: int, ending: str) -> str:
    tens, ones = divmod(number, 10) if number >= 20 else (0, number)
    stems = [{2: "dwudziest", 3: "trzydziest"}[tens]] if tens else []
    stems += [_POLISH_STEMS.split()[ones - 1]] if ones else []
    return " ".join(stem + ending for stem in stems).replace("iy", "i").replace("gia", "ga")
