"""Money, measures, fractions, ratings, ranges and bare numbers."""

from functools import partial

import regex

from mlx_engines.g2p.text.spelling.codes import THREE_DIGITS
from mlx_engines.g2p.text.spelling.dates import OF_A_WHOLE
from mlx_engines.g2p.text.spelling.patterns import (
    END,
    LETTER,
    NUMBER_END,
    NUMBER_START,
    SIGN,
    START,
    YEAR,
    after_match,
    before_match,
    follows,
    is_near,
)
from mlx_engines.g2p.text.spelling.rules import DIGIT, TAKEN, Match, Rule, any_of, compiled
from mlx_engines.g2p.text.spelling.speller import Speller
from mlx_engines.g2p.text.spelling.units import DOUBTFUL_UNITS, is_unit_here

_DASH = "[-–—~〜]"
_HAS_MONEY = r"\p{Sc}|[A-Z]{3}|Rs|\d ?(?:\p{L}{1,3}\b|(?i:euro)|ptas|ر\.|د\.)|रु|\b[a-z]{3} ?\d"
_HAS_SLASH = r"\d ?/ ?\d"


def range_rules(speller: Speller) -> list[Rule]:
    to = speller.words["to"]
    return [
        Rule(r"(?<=\d°)[-–](?=\d+ ?°)", to, DIGIT, "°[-–]"),
        Rule(r"(?<=(?<![\d:T])\d\d?:[0-5]\d)[-–](?=[1-9]\d?(?![\w:]|[.,/-]\d))", to, r":\d\d[-–]"),
        # Between a price and a much smaller one, a dash is a pause.
        Rule(
            r"(?<=\p{Sc}\d{1,3},\d{3} )–(?= \p{Sc}\d{1,3}(?![.,]?\w))",
            lambda m: None if "=" in m.string else "—",
            r"– \p{Sc}",
        ),
        # A stray space does not make the end of a range negative: 20 -25 min.
        Rule(r"(?<=(?<![\d.,-])(?<low>\d{1,3})) -(?=(?<high>\d{1,3}) ?\p{L}{2})", partial(_if_rising, to), r"\d -\d"),
        Rule(
            rf"(?<=\d[:h]\d\d(?: ?[ap]m)?) ?{_DASH} ?(?=\d\d?(?:[:h]\d\d| ?(?:Uhr|h)\b))"
            rf"|(?<=\b\d\d?h?){_DASH}(?=\d\d?[:h]\d\d)(?<![:./-]\d+{_DASH})",
            to,
            DIGIT,
            r"\d[:h]\d",
        ),
        Rule(
            r"(?<=(?<![\d/])\d/\d\d?)(?:[-–]| –(?= ))(?= ?\d(?![\d.,]))|(?<=(?<![\d/])\d)[-–](?=\d \d/\d)",
            to,
            DIGIT,
            r"\d/\d",
        ),
        Rule(
            rf"\d ?(?<unit>[\p{{L}}\p{{Sc}}%°][\p{{L}}/²³]{{0,5}}+)\K ?{_DASH} ?(?=\d[\d.,]* ?(?P=unit)(?!{LETTER}))",
            lambda m: None if "=" in m.string else to,
            DIGIT,
            _DASH,
        ),
        Rule(
            rf"(?<unit>\p{{Sc}})\d[\d.,]*+(?:(?:[kKMBm]|bn| \p{{L}}+illion)\K ?{_DASH} ?|\K {_DASH} )(?=(?P=unit)\d)",
            lambda m: None if "=" in m.string else to,
            DIGIT,
            r"\p{Sc}",
        ),
    ]


def rules(speller: Speller) -> list[Rule]:
    number, currency, unit = speller.number_pattern, speller.currency_pattern, speller.unit_pattern
    scale = rf"(?:(?: |-(?=\p{{L}}{{6}}))?(?<scale>(?i:{any_of(speller.scales)}))(?:{END}|(?={currency})))"
    amount = _amount(speller, f"{currency}?")
    per = rf"(?:/(?<per>{unit}|[\p{{Latin}}\p{{Devanagari}}]{{2,}}){END})?"
    fraction = (
        rf"(?<sign>{SIGN})?{START}(?<!\d[.,/]|\p{{Lu}}-)(?:(?<whole>\d{{1,6}})[ -](?=\d\d?/))?"
        r"(?<top>\d{1,6})/(?<bottom>\d{1,6})(?![.,/]?\d)"
    )
    money = partial(_money, speller)
    return [
        Rule(
            r"(?<=[\d)] ?|\d% |\b\p{Ll} )[-–](?= ?[\d(][\d .,+*×/^()%a-z-]{0,30}=)"
            r"|(?<=[=≈][^,;]*(?:[\d)]|(?:\d|\b)\p{Ll}) )-(?= )"
            r"|(?<=(?:\d|\b)\p{Ll} )-(?= (?:\d|\p{Ll}\b)[^,;]{0,30}(?:[=≈≤≥]| [<>] ))",
            speller.words["−"],
            "[=≈≤≥<>]",
        ),
        Rule(
            rf"(?<sign>{SIGN})?(?<!{LETTER}|\d)(?<currency>{currency})(?:(?<!\d \S+) )?(?<sign>[-−])?{amount}"
            rf"(?:[.,]-(?!\d))?{scale}?(?:(?<=\$[^$]{{1,24}}) (?<code>USD|CAD|AUD|NZD|HKD|SGD|MXN){END})?"
            rf"{per}(?:(?<=/\p{{L}}+)\.(?=[ ,]))?",
            money,
            DIGIT,
            _HAS_MONEY,
        ),
        Rule(
            rf"(?<sign>{SIGN})?{NUMBER_START}{amount}(?:[.,][-–])?{scale}? ?(?:(?:de|di) |d')??(?<currency>{currency})"
            rf"(?:(?<=\d€)(?<cents>\d\d))?{END}{per}",
            money,
            DIGIT,
            _HAS_MONEY,
        ),
        Rule(
            rf"{START}(?<!\d[.,/ ])(?<top>\d{{1,3}}(?:[.,]\d\d?)?) ?/ ?(?<bottom>\d{{1,3}}(?:[.,]0)?)(?![.,/]?\d)",
            partial(_rating, speller),
            DIGIT,
            _HAS_SLASH,
        ),
        Rule(r"(?<![★⭐☆])(?=[★⭐☆]{5}(?![★⭐☆]))([★⭐]+)☆*", partial(_stars, speller), "[★⭐]"),
        Rule(rf"{START}([12])m(\d\d){END}", partial(_height, speller), DIGIT, r"\dm\d"),
        Rule(rf"{fraction} ?(?<unit>{unit}){END}(?:\.(?= ))?", partial(_fraction, speller), DIGIT, _HAS_SLASH),
        Rule(rf"{fraction}(?i:(?:th|rd)s?\b)?", partial(_fraction, speller), DIGIT, _HAS_SLASH),
        Rule(
            rf"(?<=\d(?:\"| ?(?:[cm]?m|in|ft))?)(?<!\b0) ?x ?(?=\d)|(?<={TAKEN}) x (?=[\d{TAKEN}])",
            lambda m: speller.words["×" if "=" in m.string or "by" not in speller.words else "by"],
            DIGIT,
            r"x ?\d",
        ),
        Rule(
            rf"(?<sign>{SIGN})?(?<!{LETTER}){NUMBER_START}{_amount(speller)}"
            rf"(?: (?<scale>(?i:{any_of(word for word in speller.scales if len(word) > 3)}))(?= ))?"
            rf"(?<gap>[ -]?)(?<unit>{unit})(?:(?<!\p{{L}})|{END})(?!['&]\w){per}(?:(?<=\p{{L}}{{2}})\.(?= |,))?",
            partial(_measure, speller),
        ),
        Rule(
            rf"(?<=10(?:⁻?[⁰¹²³⁴-⁹]+|\^-?\d+) )(?<unit>{unit}){END}{per}",
            lambda m: _per(speller, m, name) if (name := _unit_after_power(speller, m["unit"])) else None,
            r"10[⁻⁰¹²³⁴-⁹^]",
        ),
        Rule(
            rf"(?<=[\d)!{TAKEN}] )/(?= [\d(][^=]{{0,30}}=)|(?<=[=≈].{{0,80}}[\d)!{TAKEN}] )/(?= [\d(])",
            speller.words.get("÷", speller.words["slash"]),
            DIGIT,
            "[=≈]",
            " / ",
        ),
        Rule(
            rf"(?<=\d|\p{{L}}{{2}}|{TAKEN})/(?<per>{unit}){END}(?![/.]\w)",
            lambda m: _per(speller, m, "").strip() if _is_plain_unit(speller, m["per"], m) else None,
            DIGIT,
            r"/\p{L}",
        ),
        Rule(
            rf"{START}(?:[kcm]?m|ft)[²³]", lambda m: _plural(speller, speller.unit_noun(m[0])), "[²³]", "m[²³]|ft[²³]"
        ),
        Rule(rf"(?<={number}) - (?={number})", partial(_spaced_range, speller), DIGIT, r"\d - \d"),
    ]


def bare_rules(speller: Speller) -> list[Rule]:
    return [
        Rule(
            rf"(?<=[A-Za-z]|[A-Z\d][A-Za-z]*\d?-(?<=\p{{L}}\d?-))\d{{3,}}+{NUMBER_END}"
            rf"|(?<![\d.,−-])\d{{3,}}+(?=(?:[A-Z]{{1,3}}|[pi]|Ti){END})",
            lambda m: speller.label(m[0]),
            DIGIT,
            THREE_DIGITS,
        ),
        # Three numbers are no range: a 10-4-2 record.
        Rule(
            r"(?<![\d.,-])\d{1,3}(?:-\d{1,3}){2,}+(?![.,]?\d)",
            lambda m: speller.join(*map(speller.integer, m[0].split("-"))) if speller.space else None,
            r"\d-\d+-\d",
        ),
        Rule(r"(?<=\d\p{L}{0,2}) ?[~〜] ?(?=\d)|(?<=\d\p{Han}{1,2})[-–](?=\d)", speller.words["to"]),
        Rule(r"(?<=\b(?i:UTC|GMT))[-–](?=[\d\ufffc])", speller.words["minus"], "(?i)UTC|GMT"),
        Rule(rf"(?<sign>{SIGN})?{_amount(speller)}", partial(_bare, speller)),
    ]


def _amount(speller: Speller, before_high: str = "") -> str:
    number = speller.number_pattern
    return rf"(?<low>{number})(?:(?<dash>{_DASH}| [–~] ){before_high}(?<high>{number}))?"


def _if_rising(to: str, match: Match) -> str | None:
    low, high = int(match["low"]), int(match["high"])
    return to if low < high <= 3 * low and "=" not in match.string else None


def _plural(speller: Speller, noun: str | None) -> str | None:
    return noun and speller.inflect(noun, True)


def _unit_after_power(speller: Speller, unit: str) -> str | None:
    noun = None if unit in DOUBTFUL_UNITS else speller.unit_noun(unit)
    return None if not noun or "{}" in noun else speller.inflect(noun, True)


def _scale(speller: Speller, match: Match) -> str:
    written = match["scale"] or ""
    return speller.scales.get(written) or next(
        (v for k, v in speller.scales.items() if k.lower() == written.lower()), ""
    )


def _per(speller: Speller, match: Match, words: str) -> str:
    if not (per := match["per"]):
        return words
    noun = speller.words.get(f"per-{per}") or speller.unit_noun(per) or per
    return speller.locale.per.format(words, speller.inflect(noun, False).replace("{}", ""))


def _is_plain_unit(speller: Speller, unit: str, match: Match) -> bool:
    is_unit = speller.unit_noun(unit) and unit not in DOUBTFUL_UNITS and unit not in ("med", "lg", "lge")
    return bool(is_unit) and (len(unit) > 1 or unit in "hL")


def _money(speller: Speller, match: Match) -> str | None:
    if regex.fullmatch(r"COP ?\d\d?", match[0]):  # a climate summit
        return None
    noun = speller.currencies.get(match.groupdict().get("code") or "") or speller.currencies[match["currency"]]
    major, _, minor = noun.partition("/")
    amount, low = (match["high"], match["low"]) if match["high"] else (match["low"], "")
    scale = _scale(speller, match)
    whole, cents = speller.parse(amount) or ("", "")
    cents = match.groupdict().get("cents") or cents
    if cents in ("0", "00") and not scale:
        amount = whole or "0"
    elif not minor and len(cents) == 2:
        amount = amount.removesuffix("0")
    low = regex.sub(r"[.,]00$", "", low)
    if minor and len(cents) == 2 and int(cents) and not scale and not low:
        words = speller.count(str(int(cents)), minor)
        if whole.strip("0"):
            words = speller.join(speller.count(whole, major), speller.words.get("with", ""), words)
    else:
        words = speller.count(amount, major, low=low, scale=scale, plural=speller.describes(match))
    return _per(speller, match, speller.signed(match, words))


def _measure(speller: Speller, match: Match) -> str | None:
    unit = match["unit"]
    is_label = unit not in speller.units or (len(unit) == 1 and regex.search(r"\p{Lu}-$", before_match(match)))
    is_in_a_name = match["gap"] == "-" and is_label and before_match(match).endswith("-")  # ICD-9-CM
    if is_in_a_name or not is_unit_here(unit, match.string, match.start("unit")):
        return None
    whole_unit = speller.units.get(f"{unit}/{match['per']}")
    noun = whole_unit or speller.unit_noun(unit)
    per_hour = not noun and unit.lower().endswith("/h") and speller.unit_noun(unit[:-2])
    if not (noun := noun or per_hour or None):
        return None
    amount, low = (match["high"], match["low"]) if match["high"] else (match["low"], "")
    if unit in ("h", "min", "s"):
        amount, low = (regex.sub(r"^0(?=\d$)", "", number) for number in (amount, low))
    words = speller.count(amount, noun, low=low, scale=_scale(speller, match), plural=speller.describes(match))
    if per_hour:
        words = speller.locale.per.format(words, speller.inflect(speller.units["h"], False))
    words = speller.signed(match, words)
    return words if whole_unit else _per(speller, match, words)


def _rating(speller: Speller, match: Match) -> str | None:
    top, bottom = (float(match[part].replace(",", ".")) for part in ("top", "bottom"))
    if top > bottom or not bottom or speller.is_measured(after_match(match)):
        return None
    is_scale = bottom in (5, 10, 20, 100) or (bottom == 4 and not match["top"].isdigit())
    is_rating = is_scale and (top in (0, bottom) or not match["top"].isdigit())
    # In prose, tenths of nothing are a mark. So are twentieths, where schools mark out of twenty.
    is_mark = top > 1 and (bottom == 10 or (bottom == 20 and speller.language in ("fr", "pt", "vi")))
    is_prose = regex.search(r"\p{Latin}{3}", before_match(match)) and not regex.search("[=+×÷−]", match.string)
    is_whole = compiled(OF_A_WHOLE).match(after_match(match)) or speller.is_counted(after_match(match))
    is_rating = is_rating or bool(is_mark and is_prose and not is_whole)
    if not is_rating and bottom == 5 and compiled(OF_A_WHOLE).match(after_match(match)):
        return None
    if not is_rating and not (is_near(speller.cues.rating, match) and (is_scale or bottom > 8)):
        return None
    return speller.locale.rating.format(speller.number(match["top"]), speller.cardinal(int(bottom)))


def _stars(speller: Speller, match: Match) -> str:
    return speller.locale.rating.format(speller.cardinal(len(match[1])), speller.cardinal(5))


def _height(speller: Speller, match: Match) -> str:
    return speller.join(speller.count(match[1], speller.units["m"]), speller.integer(match[2]))


def _fraction(speller: Speller, match: Match) -> str | None:
    top, bottom, unit = int(match["top"]), int(match["bottom"]), match.groupdict().get("unit")
    noun = unit and unit not in ("A", "in") and speller.unit_noun(unit)
    if "0" in (match["top"][0], match["bottom"][0]) or (unit and not noun):
        return None
    if top < bottom and not regex.fullmatch(YEAR, match["top"]):
        words = speller.fraction(top, bottom, match["whole"] or "", f" {noun}" if noun else after_match(match))
    elif match["whole"] or regex.fullmatch(YEAR, match["top"]):
        return None
    else:
        words = speller.quotient(match["top"], match["bottom"])
    if noun:
        name = speller.inflect(noun, bool(match["whole"]) or top > bottom)
        words = name.format(words) if "{}" in name else speller.join(words, name)
    return speller.signed(match, words)


def _size(speller: Speller, number: str) -> float:
    whole, fraction = speller.parse(number) or ("", "")
    return float(f"0{whole}.{fraction}")


def _spaced_range(speller: Speller, match: Match) -> str | None:
    low = compiled(r"(?r)\d+(?:[.,]\d+)*$").search(before_match(match))
    high = compiled(r"\d+(?:[.,]\d+)*").match(after_match(match))
    rises = low and high and _size(speller, low[0]) < _size(speller, high[0])
    if follows("what is|what's|calculate|compute", match, skip=r"[\d.]+") or not regex.search(r"\p{L}", match.string):
        return speller.words["to" if rises and not regex.search(r"[\p{L}+*/]", match.string) else "−"]
    is_heading = regex.search(r"(?:^|\b)\p{Lu}\p{Ll}+(?<![sn]) \d+$", before_match(match))  # Day 1 - 20 squats
    return speller.words["to"] if rises and not is_heading else None


def _bare(speller: Speller, match: Match) -> str:
    low, high, before, after = match["low"], match["high"], before_match(match), after_match(match)
    if not high:
        return speller.signed(match, speller.bare(low, before, after))
    link = speller.space + speller.words["to"]
    if compiled(rf"(?r){LETTER}-?$").search(before):  # a code: A1-2
        link = ","
    elif (low + high).isdigit() and len(low) < 4 and len(high) < 4 and int(low) >= int(high) and match["dash"] in "-–":
        link = (speller.space + speller.words.get("score", speller.words["ratio"])).rstrip()
    return speller.signed(
        match, speller.join(speller.bare(low, before, after) + link, speller.bare(high, before, after))
    )
