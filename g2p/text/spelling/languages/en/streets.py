"""Street addresses in English, and the two words that also name people: St. and Dr."""

from collections.abc import Callable

import regex

from mlx_engines.g2p.text.abbreviations import abbreviations
from mlx_engines.g2p.text.spelling.locale import table
from mlx_engines.g2p.text.spelling.patterns import END, NUMBER_START, START, before_match
from mlx_engines.g2p.text.spelling.rules import DIGIT, Match, Rule, any_of

_KINDS = table(
    "Ave=Avenue; Blvd=Boulevard; Cir=Circle; Ct=Court; Expy=Expressway; Fwy=Freeway; Hwy=Highway; Ln=Lane;"
    "Pkwy=Parkway; Pl=Place; Rd=Road; Sq=Square; Ter=Terrace; Trl=Trail"
)
_DIRECTIONS = table("N=North; S=South; E=East; W=West; NE=Northeast; NW=Northwest; SE=Southeast; SW=Southwest")
_STATES = table(
    "AL=Alabama; AK=Alaska; AZ=Arizona; AR=Arkansas; CA=California; CO=Colorado; CT=Connecticut; DE=Delaware; DC=D C;"
    "FL=Florida; GA=Georgia; HI=Hawaii; ID=Idaho; IL=Illinois; IN=Indiana; IA=Iowa; KS=Kansas; KY=Kentucky;"
    "LA=Louisiana; ME=Maine; MD=Maryland; MA=Massachusetts; MI=Michigan; MN=Minnesota; MS=Mississippi; MO=Missouri;"
    "MT=Montana; NE=Nebraska; NV=Nevada; NH=New Hampshire; NJ=New Jersey; NM=New Mexico; NY=New York;"
    "NC=North Carolina; ND=North Dakota; OH=Ohio; OK=Oklahoma; OR=Oregon; PA=Pennsylvania; RI=Rhode Island;"
    "SC=South Carolina; SD=South Dakota; TN=Tennessee; TX=Texas; UT=Utah; VT=Vermont; VA=Virginia; WA=Washington;"
    "WV=West Virginia; WI=Wisconsin; WY=Wyoming"
)
# As newspapers shorten them, after a town or a party's letter.
_SHORT_STATES = table(
    "Ala.=Alabama; Ariz.=Arizona; Ark.=Arkansas; Calif.=California; Colo.=Colorado; Conn.=Connecticut; Del.=Delaware;"
    "Fla.=Florida; Ga.=Georgia; Ill.=Illinois; Ind.=Indiana; Kan.=Kansas; Ky.=Kentucky; La.=Louisiana; Md.=Maryland;"
    "Mass.=Massachusetts; Mich.=Michigan; Minn.=Minnesota; Miss.=Mississippi; Mo.=Missouri; Mont.=Montana;"
    "Neb.=Nebraska; Nev.=Nevada; Okla.=Oklahoma; Ore.=Oregon; Pa.=Pennsylvania; Tenn.=Tennessee; Va.=Virginia;"
    "Vt.=Vermont; Wash.=Washington; Wis.=Wisconsin; Wyo.=Wyoming"
)
_KIND = rf"(?:(?i:{any_of(_KINDS)})|{any_of(_KINDS.values())}|St|Street|Dr|Drive|Way|Broadway){END}"
_NAME = r"(?:(?:\p{Lu}\p{Ll}+|\d+(?:st|nd|rd|th)) ){1,3}"
_DIRECTION = rf"{any_of(_DIRECTIONS)}\.?"
_HAS_STREET = r"\d (?:[NSEW]{1,2}\.? )?(?:\p{Lu}\p{Ll}|\d+[a-z]{2} )"
_ZIP = r"\d{5}(?:-\d{4})?(?![.,-]?\d)"


def rules(label: Callable[[str], str], digits: Callable[[str], str]) -> list[Rule]:
    def zip_code(match: Match) -> str:
        return ", ".join(map(digits, match[0].split("-"))).replace("zero", "oh")

    return [
        Rule(
            rf"(?<=\d (?:{_DIRECTION} )?{_NAME})(?<kind>(?i:{any_of(_KINDS)})){END}\.?",
            lambda m: _KINDS[m["kind"].title()],
            DIGIT,
            _HAS_STREET,
        ),
        Rule(
            rf"{START}{NUMBER_START}\d{{3,5}}(?=[A-D]? (?:{_DIRECTION} )?{_NAME}(?:{_KIND}|\ufffc))",
            lambda m: label(m[0]),
            DIGIT,
            _HAS_STREET,
        ),
        Rule(
            rf"(?<=[\d\ufffc] ){_DIRECTION}(?= {_NAME}(?:{_KIND}|\ufffc))|(?<=(?:\ufffc|{_KIND}\.?) )[NS][EW]{END}",
            lambda m: _DIRECTIONS[m[0].rstrip(".")],
            DIGIT,
            _HAS_STREET,
        ),
        Rule(
            rf"(?<=\p{{Ll}},? (?:{any_of(_STATES)}|{any_of(_STATES.values())}),? ){_ZIP}(?<![^,] ID \d+)",
            zip_code,
            DIGIT,
            r"\d{5}",
        ),
        Rule(r"(?<=\p{Ll},? )[A-Z]{2}(?=,? \ufffc{5})", lambda m: _STATES.get(m[0]), DIGIT, r"\d{5}"),
        Rule(
            rf"(?<=\b[DRI]-|\b(?:in|of|from|near|to"
            rf"|at) (?:\p{{Lu}}[\p{{Ll}}.]+,? ){{1,3}}(?<=, )){any_of(_SHORT_STATES)}",
            lambda m: _SHORT_STATES[m[0]],
            r"[-,] ?[A-Z][a-z]{1,4}\.",
        ),
        Rule(
            rf"(?<!\p{{Lu}}[\p{{Ll}}.]+ )\b[NSEW]\.(?= {_NAME}(?:{_KIND}|\ufffc))",
            lambda m: _DIRECTIONS[m[0][0]],
            r"\b[NSEW]\. ",
        ),
        Rule(r"\b(?:Dr|St|DR)\b\.?|\b(?:dr|(?<=\d\w\w )st)\.", _title_or_street, r"\b(?:Dr|St|DR|dr|st)\b"),
    ]


def _title_or_street(match: Match) -> str | None:
    title, street = ("Saint", "Street") if match[0][0] in "Ss" else ("Doctor", "Drive")
    before = before_match(match)
    name_after = regex.match(r" ?(\p{Lu}\w*|\ufffc)", match.string, pos=match.end())
    name_before = regex.search(r"(?:\d\w* |\S \p{Lu}\w+ )$", before)
    numbered = regex.search(r"[\d\ufffc](?:\w\w)? (?:\p{Lu}\w+ )*$", before) and not before.endswith("\ufffc ")
    if name_after and name_after[1] not in abbreviations("en").openers and not (numbered and street == "Street"):
        return title
    if match[0].startswith("DR"):
        return None
    return street if name_before or street == "Street" else title
