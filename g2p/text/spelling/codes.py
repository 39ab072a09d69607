"""Digits that are no quantity: phone numbers, PINs, postcodes and the like."""

from functools import partial

import regex

from mlx_engines.g2p.text.spelling.patterns import END, LETTER, START, YEAR, after_match, before_match, is_near
from mlx_engines.g2p.text.spelling.rules import DIGIT, Match, Rule, compiled
from mlx_engines.g2p.text.spelling.speller import Speller

THREE_DIGITS = r"\d{3}"
_MANY_DIGITS = r"(?:\d[ ().-]{0,2}){7}"
_ALONE = rf"{START}(?<!\d[.,:/-]|[\p{{Sc}}+(])"
_ENDS = rf"(?![.,:/-]?\d){END}"
_PHONE = (
    r"(?<![\d+]|\d[-.,])(?:\+\d{1,3}(?:[ .-]?\(?\d{1,5}\)?){2,6}"
    r"|(?:1[ -])?\(\d{2,5}\)[ -]?(?:(?:9 )?\d{3,5}[ .-]\d{4}|\d{6,8})"
    r"|\d{1,6}(?:-\d{1,7}){2,}|\d{3}[ .-]\d{3}[ .-]\d{4}|\d{3} \d{7}|\d{4}(?: \d{4}){3}|0\d(?:\.\d\d){4}"
    r"|(?<!\d )0\d{1,4}(?:(?:[ -]| ?/ ?(?=\d{5}))\d{2,8}){1,4}"
    r"|(?:\d{2,3} )?(?<low>\d{3,5})-(?<high>\d{4,8}))(?![,.:]?\d)"
)
_OR = "(?:or|o|ou|oder|hoặc|या|أو)"
_PAGES = r"(?ri)(?:\bpp?\.|\bpages|\bfrom|\bbetween|\ufffc) ?$"


def cued_rules(speller: Speller) -> list[Rule]:
    read = partial(_cued, speller)
    return [
        Rule(rf"{_ALONE}\d++(?:[ -]\d++)+{_ENDS}", read, DIGIT, r"\d[ -]\d"),
        Rule(rf"{_ALONE}\d{{3,}}+{_ENDS}", read, DIGIT, THREE_DIGITS),
    ]


def phone_rules(speller: Speller) -> list[Rule]:
    return [
        Rule(
            rf"{START}(?:1-)?8\d\d-(?=[A-Z\d-]{{7}})(?:\d{{1,4}}-)?(?<name>[A-Z]+(?:-[A-Z]+)*){END}",
            lambda m: f"{_groups(speller, m[0], dialled=True)}, {m['name'].lower().replace('-', ' ')}",
            DIGIT,
            r"\d-[A-Z]",
        ),
        # Letters and digits that alternate, other than in an organic formula: 1Z999AA1.
        Rule(
            r"(?<=(?<![A-Za-z\d])(?!C\d*H\d)(?=(?:\d+[A-WYZ]+\d+[A-Z]|[A-Z]{2,}\d+[A-Z]{2}|[A-Z]+\d+[A-Z]+\d\d))"
            r"[A-Z\d]{0,30})(?<!\d)\d{2,}",
            lambda m: speller.digits(m[0]),
            DIGIT,
            r"[A-Z]\d+[A-Z]",
        ),
        Rule(_PHONE, partial(_phone, speller), DIGIT, _MANY_DIGITS),
        Rule(
            rf"{_ALONE}(?<![第제-])(?:{speller.cues.phone})(?<!000){_ENDS}",
            partial(_bare_phone, speller),
            DIGIT,
            r"\d{8}",
        ),
    ]


def _groups(speller: Speller, text: str, *, dialled: bool) -> str:
    groups = regex.findall(r"\d+", text)
    in_pairs = speller.reads_pairs and len(groups) > 2 and all(len(group) == 2 for group in groups)  # 38-12-27
    return speller.comma.join(
        map(speller.integer if in_pairs else speller.dialled if dialled else speller.digits, groups)
    )


def _cued(speller: Speller, match: Match) -> str | None:
    cues, text, before, after = speller.cues, match[0], before_match(match), after_match(match)
    size = sum(map(str.isdigit, text))
    if (size < 6 and not text.isdigit()) or speller.is_measured(after):
        return None
    # "Works" looks like a plural, but few quantities are as long and as exact as a code.
    is_counted = speller.is_counted(after) and not before.endswith("#")
    if is_counted and (size < 5 or text.endswith("0") or not after.startswith(" ")):
        return None
    gap = rf"(?:[ .:：#*\"'(-]*+(?:{cues.fillers})(?!{LETTER})){{0,4}}[ .:：#\"'(-]*+(?:\d[\d -]+,? {_OR} )?$"

    def comes_after(words: str, between: str = gap) -> bool:
        return bool(compiled(rf"(?i)(?<!{LETTER})(?:{words})(?!{LETTER}){between}").search(before))

    if comes_after(cues.dialling) or (cues.after_code and compiled(cues.after_code).match(match.string, match.start())):
        return _groups(speller, text, dialled=True)
    is_exact = not text.endswith("00")
    link = "(?:for|to|of|on) " if size < 5 and speller.language == "en" else ""  # not "the code size is 1234"
    may_be_reference = size > 4 and not (text.endswith("000") or is_counted or is_near(cues.quantity, match))
    if (
        comes_after(cues.codes)
        or (may_be_reference and comes_after(cues.references))
        or (
            cues.copulas
            and size > 3
            and is_exact
            and comes_after(cues.codes, rf" {link}[^\d,;]*(?:{cues.copulas}):? $")
        )
        or (
            cues.copulas
            and is_exact
            and compiled(rf"(?i) (?:{cues.copulas}|as) (?:\w+ ){{1,3}}(?:{cues.codes})\b").match(after)
        )
    ):
        return _groups(speller, text, dialled=False)
    return None


def _bare_phone(speller: Speller, match: Match) -> str | None:
    is_quantity = speller.is_counted(after_match(match)) or is_near(speller.cues.quantity, match)
    return None if is_quantity else speller.dialled(match[0])


def _phone(speller: Speller, match: Match) -> str | None:
    text = match[0]
    if sum(map(str.isdigit, text)) < 7 or regex.fullmatch(r"\+\d{1,3}(?:[ .]?000)+", text):
        return None
    if match["low"] and _is_range(speller, match):
        return None
    words = _groups(speller, text, dialled=True)
    return speller.join(speller.words.get("dial-plus", speller.words["+"]), words) if text[0] == "+" else words


def _is_range(speller: Speller, match: Match) -> bool:
    low, high = match["low"], match["high"]
    if "0" in (low[0], high[0]):
        return False
    if high.endswith(("00", "50")) or speller.is_measured(after_match(match)):
        return True
    if regex.fullmatch(f"{YEAR}-{YEAR}", f"{low}-{high}") or (len(low) == 3 and low > "7" and high[:2] in ("10", "11")):
        return int(low) < int(high)
    is_close = len(low) == len(high) and low[0] == high[0]
    return int(low) < int(high) and bool(is_close or compiled(_PAGES).search(before_match(match)))
