"""Operators, powers, roots and other signs."""

import unicodedata
from functools import partial

from mlx_engines.g2p.text.spelling.patterns import END, START, follows
from mlx_engines.g2p.text.spelling.rules import TAKEN, Match, Rule, any_of
from mlx_engines.g2p.text.spelling.speller import Speller

SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿˣ", "0123456789-nx")
HAS_SUPERSCRIPT = "[⁰¹²³⁴-⁹ⁿˣ]"
# After a longer word, a raised number is a footnote's.
RAISED = (
    rf"(?<=[\d)π{TAKEN}]|(?<![\p{{Latin}}\p{{Cyrillic}}])\p{{L}}|\b(?:mc|[a-cπ][rxy]|sin|cos))⁻?(?:[⁰¹²³⁴-⁹]+|[ⁿˣ])"
)
CARET = (
    rf"(?<=[\p{{L}}\d){TAKEN}])(?:\^|\*\*| (?:\^|\*\*) )"
    r"(?:(?<power>-?(?:\d{1,9}(?:\.\d{1,9})?|[a-z]))(?![\dA-Za-z])|\((?<power>-?\d{1,9})\))"
)
_OPERAND = rf"[\p{{L}}\d){TAKEN}]"
_ONLY_BETWEEN_OPERANDS = ("*", "<", ">", "^")


def power_rules(speller: Speller) -> list[Rule]:
    return [
        Rule(RAISED, lambda m: speller.power(m[0].translate(SUPERSCRIPTS)), HAS_SUPERSCRIPT),
        Rule(CARET, lambda m: speller.power(m["power"]), r"\^|\*\*"),
    ]


def rules(speller: Speller) -> list[Rule]:
    words = speller.words
    symbols = [key for key in words if not key[0].isascii() or not key[0].isalpha()]
    return [
        Rule(
            rf"(?<=[){TAKEN}]|\b[nk])!(?= =| ?[×*/+÷] ?(?:[({TAKEN}]|[nk]!)| (?:equals|is|means) {TAKEN})"
            rf"|(?<=[=×*/÷] ?\(?(?:{TAKEN}+|[nk]))!(?=[ ).,])",
            lambda m: words.get("factorial"),
            r"[\dnk)]!",
        ),
        Rule(rf"(?<=[\w){TAKEN}] )%(?= [\w({TAKEN}])", lambda m: words.get("modulo"), " % ", "="),
        # A path through menus: File > Save.
        Rule(r"(?<=\b\p{Lu}\p{L}{2,}(?: \p{L}+)?) [>›](?= \p{Lu}\p{L}{2})", ",", " [>›] "),
        Rule(rf"(?<={_OPERAND} ?)\*\*(?= ?[-\w({TAKEN}])", words["^"], r"\^|\*\*"),
        Rule(
            rf"(?<={_OPERAND}[|!]? +)[*<>^](?= +[-−\w(|{TAKEN}])"
            rf"|(?<={_OPERAND})[*^](?=[\w({TAKEN}])|[<>](?!=)(?= ?{TAKEN})",
            lambda m: words.get(m[0]),
            "[*<>^]",
        ),
        Rule(rf"(?:{START}-(?=√)|(?<=[=(] ?)-(?=\p{{L}}{END}))", words["minus"], "-", "[√=]"),
        Rule(any_of(set(symbols) - set(_ONLY_BETWEEN_OPERANDS)), lambda m: words[m[0]], r"[\p{S}&@§¶π]"),
        Rule(r"(?<!\p{Greek})[α-ωΓΔΘΛΠΣΦΨΩ](?!\p{Greek})", partial(_greek, speller), "[Α-ω]"),
        Rule(r"[%°\p{Sc}](?:(?<=°)[CF])?", partial(_lone_unit, speller), r"[%°\p{Sc}]"),
        Rule(rf"[~∼](?= ?{TAKEN})(?<![\p{{Latin}}{TAKEN}] ?[~∼](?<! [~∼]))", partial(_about, speller), "[~∼]"),
        Rule(rf"(?<!\w)#(?={TAKEN})", words["№"], "#"),
        Rule(rf"(?<=[\w{TAKEN}])_+(?=[\w{TAKEN}])", " ", "_"),
        Rule(rf"(?<={_OPERAND} ?)/(?= ?[\w{TAKEN}])", speller.slash, "/"),
    ]


def _about(speller: Speller, match: Match) -> str:
    return "" if follows(f"{speller.words['about']}|around|roughly|approximately", match) else speller.words["about"]


def _greek(speller: Speller, match: Match) -> str | None:
    if speller.language in ("ja", "ko", "zh"):  # a Latin name would be read as English
        return None
    return unicodedata.name(match[0]).split()[-1].lower().replace("lamda", "lambda")


def _lone_unit(speller: Speller, match: Match) -> str | None:
    noun = speller.units.get(match[0]) or speller.currencies.get(match[0], "").partition("/")[0]
    if not noun or (match[0] == "$" and match.string[match.end() :][:1].strip(" .,)")):
        return None  # $HOME
    return speller.inflect(noun, True).replace("{}", "").strip()
