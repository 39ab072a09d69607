"""Numbers that name or rank a thing in English: No. 5, 22nd, v1.2, Room 101, 1920x1080."""

from functools import partial

import regex

from mlx_engines.g2p.text.spelling.codes import THREE_DIGITS
from mlx_engines.g2p.text.spelling.languages.en.speller import EnglishNumbers
from mlx_engines.g2p.text.spelling.locale import table
from mlx_engines.g2p.text.spelling.patterns import END, NUMBER_END, NUMBER_START, START, after_match, before_match
from mlx_engines.g2p.text.spelling.rules import DIGIT, TAKEN, Match, Rule, any_of

_NUMBERED = table(
    "No. NO.=number; Nos.=numbers; Fig. fig.=figure; Figs.=figures; p. pg.=page; pp.=pages; Vol. vol.=volume;"
    "Ch. ch. Chap.=chapter; Sec.=section; Art.=article; Eq. eq.=equation; Ext. ext.=extension; Tel. tel.=telephone;"
    "c. ca.=circa; Ste.=Suite; Rm.=Room; para.=paragraph; est. Est.=established; max. Max.=maximum"
)
# Three or four digits after one of these are said in pairs.
_NAMED_BY_NUMBER = (
    r"(?i:room|flight|route|highway|interstate|gate|suite|apartment|unit|platform|bus|model|error|status|form)"
    r"|Boeing|Airbus|Xbox|Ryzen(?: \d)?|Radeon|GeForce|Snapdragon|Nokia|Porsche|Peugeot|Fiat|Office|Microsoft"
    r"|Fahrenheit|(?!THE|AND|FOR|ALL|WAS|ARE|HAS|TOP|GET)[A-Z]{2,4}"
)
_FUNCTIONS = table("sin=sine; cos=cosine; tan=tangent; ln=natural log; lim=the limit; sqrt=the square root of")
_HAS_SUFFIX = (DIGIT, r"(?i)\d[snrt][tdh]")

SYMBOL_RULES = (
    Rule(rf"(?<=[\w{TAKEN}]{{2}})\.(?=\p{{Ll}}{{2}})", "dot", r"\w\.[A-Za-z]"),
    Rule(r"(?<!\S)#(?=\p{L})", "hashtag", "#"),
    Rule(r"(?<!\S)/(?=\w)", "slash", "/"),
    Rule(rf"\b{any_of(_FUNCTIONS)}(?=\(|  )", lambda m: _FUNCTIONS[m[0]], r"[nstm](?:\(|  )"),
)


def early_rules(speller: EnglishNumbers) -> list[Rule]:
    def version(text: str) -> str:
        return " point ".join(map(speller.integer, text.split(".")))

    return [
        Rule(rf"{START}(?<!\.){any_of(_NUMBERED)}(?= ?[\d{TAKEN}])", lambda m: _NUMBERED[m[0]], r"\. ?[\dIVX]"),
        Rule(r"(?<=\d(?:st|nd|rd|th)) ?[-–] ?(?=\d+(?:st|nd|rd|th)\b)", "to", *_HAS_SUFFIX),
        Rule(
            rf"{NUMBER_START}(?<!/)(?<n>\d{{1,3}}(?:,\d{{3}}){{1,3}}|\d{{1,12}})(?i:st|nd|rd|th){END}",
            lambda m: speller.ordinal(int(m["n"].replace(",", ""))),
            *_HAS_SUFFIX,
        ),
        Rule(rf"{START}[vV](?<n>\d+(?:\.\d+)+){END}", lambda m: "version " + version(m["n"]), DIGIT, r"\d\.\d"),
        Rule(
            rf"(?<=\b(?:[Vv]ersion|Python|iOS|macOS) )\d+(?:\.\d+)+{NUMBER_END}",
            lambda m: version(m[0]),
            DIGIT,
            r"\d\.\d",
        ),
        Rule(
            rf"{START}{NUMBER_START}(?<a>[1-9]\d{{2,3}}) ?[x×] ?(?<b>[1-9]\d{{2,3}})(?![.,]?\d| ?=)",
            partial(_resolution, speller),
            DIGIT,
            r"\d ?[x×]",
        ),
    ]


def late_rules(speller: EnglishNumbers) -> list[Rule]:
    return [
        Rule(
            rf"(?<=\b(?:{_NAMED_BY_NUMBER}) #?)\d{{3,4}}{NUMBER_END}(?!-\d)"
            rf"|{NUMBER_START}\d{{3}}(?= (?:errors?|A\.?D|B\.?CE?)\b)",
            partial(_name, speller),
            DIGIT,
            THREE_DIGITS,
        ),
        Rule(r"(?<![\w'])'(\d\d)(?![\w'])", lambda m: speller.year(m[1]), DIGIT, r"'\d"),
    ]


def _resolution(speller: EnglishNumbers, match: Match) -> str | None:
    after = after_match(match)
    is_size = speller.is_measured(after) and not after.lstrip().startswith("px")
    return None if is_size else f"{speller.label(match['a'])} by {speller.label(match['b'])}"


def _name(speller: EnglishNumbers, match: Match) -> str | None:
    # "Sent NASA 500 letters", but "RTX 4090 cards".
    may_count = regex.search(r"\b[A-Z]{2,4} $", before_match(match)) and not regex.search(
        r"[RG]TX $", before_match(match)
    )
    is_quantity = speller.is_counted(after_match(match)) and (may_count or after_match(match).startswith(" errors"))
    return None if is_quantity else speller.label(match[0])
