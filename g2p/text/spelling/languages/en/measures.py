"""Measures that only English writes so: 2 c. flour, 5'11", 350F, 5k."""

from functools import partial

import regex

from mlx_engines.g2p.text.spelling.languages.en.speller import EnglishNumbers
from mlx_engines.g2p.text.spelling.locale import table
from mlx_engines.g2p.text.spelling.patterns import END, NUMBER_START, START, YEAR, after_match, before_match, is_near
from mlx_engines.g2p.text.spelling.rules import DIGIT, TAKEN, Match, Rule

_BEARINGS = table("N=north; S=south; E=east; W=west")
_HAS_PRIME = (DIGIT, "\\d['\"]")
_COUNTED_IN_MILLIONS = (
    "(?:people|users|views|followers|subscribers|downloads|tokens|param(?:eter)?s?|dollars|rows|years)"
)
_MEASURED_IN_METERS = (
    "(?:hurdle|sprint|heat|final|race|lap|length|rep|repeat|interval|relay|event|cable|cord|rope|lead|roll|pole|wall"
    r"|wave|swell|board|plank|section|strip|piece|tower|pool|gap|ceiling|beam|pipe|panel|drop|\w*ward|depth|height)"
)
_SPOONED = "butter|oil|olive|sugar|flour|water|salt|milk|cream|honey|vinegar|lemon|soy|fresh|chopped|minced|ground"
_HEAT = "oven|bak|heat|preheat|roast|temp|fever|cook|degrees|high|low|warm|cold|boil|freez"


def kitchen_rules(speller: EnglishNumbers) -> list[Rule]:
    pattern = r"(?<=\d )(?:(?<measure>[cCTt])\.(?= \p{L})|(?<measure>[cT])(?= \p{Ll}{3}))"
    # With no space, only at the head of an ingredient's line.
    close = rf"(?<=^(?:\d[ /-]){{0,2}}\d)(?<measure>[cTt])(?= (?!of\b|{_COUNTED_IN_MILLIONS})\p{{Ll}}{{3}})"
    return [Rule(f"{pattern}|{close}", partial(_kitchen_measure, speller), DIGIT, r"\d ?[cCTt][. ]")]


def rules(speller: EnglishNumbers) -> list[Rule]:
    number = rf"{START}{NUMBER_START}(?<n>{speller.number_pattern})"
    return [
        Rule(
            rf"{number}° ?(?:(?<m>\d\d?)' ?(?:(?<s>\d\d?(?:\.\d+)?)\" ?)?)?(?<to>[NSEW]){END}",
            partial(_coordinate, speller),
            DIGIT,
            "°",
        ),
        Rule(
            r"(?<!\d)(?<ft>\d)' ?(?<inch>1?\d)(?:\"|''|(?![\w']))",
            lambda m: f"{speller.count(m['ft'], 'foot|feet')} {speller.count(m['inch'], 'inch(es)')}",
            *_HAS_PRIME,
        ),
        Rule(
            r"(?:\"|''|'(?!\w))(?<=(?<![\w.,/'])(?<n>[\d.,/x]*\d)['\"]+)",
            partial(_inches_or_feet, speller),
            *_HAS_PRIME,
        ),
        Rule(
            rf"{START}(?<!\d[.,/ ])(?<a>\d\d?)/(?<b>5|10|100)(?= (?!cups|lbs|inches|miles)\w{{3,}}s\b| people)",
            lambda m: speller.locale.rating.format(speller.integer(m["a"]), speller.integer(m["b"])),
            DIGIT,
            r"\d/[15]",
        ),
        Rule(r"(?<=(?<![\d.,])\d\d? ?)[x×](?= ?\d[\d.]* ?(?:k?g|m[lL]|oz)\b)", "times", DIGIT, r"[x×] ?\d"),
        Rule(
            rf"{START}{NUMBER_START}(?<h>\d\d?)h(?<m>[0-5]\d){END}",
            lambda m: f"{speller.count(m['h'], 'hour(s)')} {speller.cardinal(int(m['m']))}",
            DIGIT,
            r"\dh\d",
        ),
        Rule(r"(?<=\d° ?[FC]|\d\d [FC])\.(?= \p{Ll})", "", DIGIT, r"[FC]\. "),
        Rule(r"(?<=\d) ?[★⭐](?![★⭐☆])", "stars", DIGIT, "[★⭐]"),
        Rule(r"(?<=\bf)/(?=\d)", " ", DIGIT, r"f/\d"),
        Rule(r"(?<=(?:^|[Bb]uy |[Gg]et |, )\d\d?)x(?= [A-Z]{2})", "", DIGIT, r"\dx "),
        Rule(r"\$(?<n>[2-9]00)[Kk]?'?s\b", lambda m: f"{speller.cardinal(int(m['n']))}s", DIGIT, r"\$\d+[Kk]?'?s"),
        Rule(r"(?<=\d:\d\d)Z\b", "UTC", DIGIT, r"\dZ"),
        Rule(
            rf"(?:(?<=\d\d(?:\.\d)?) ?(?<scale>[FC])|(?<=\b[1-4]\d[05])(?<scale>[fc])|(?<=\b\d)(?<scale>C)){END}",
            partial(_temperature, speller),
            DIGIT,
            r"\d ?[FCfc]\b",
        ),
        Rule(
            rf"{START}{NUMBER_START}(?<!/)(?<n>\d) ?T[Bb]\.?(?= (?:of )?(?:{_SPOONED})\b)",
            lambda m: speller.count(m["n"], "tablespoon(s)"),
            r"\d ?T[Bb]",
        ),
        Rule(
            rf"(?<=\b(?i:time|duration|ETA):? ~?)(?<n>\d{{1,3}}) ?m{END}(?! \d)",
            lambda m: speller.count(m["n"], "minute(s)"),
            r"\d ?m\b",
        ),
        # A decimal comma, known by its unit: 2,5kg.
        Rule(
            rf"{START}{NUMBER_START}(?<a>\d\d?),(?<b>\d\d?) ?(?<unit>k?g|[cdm]?[lL]|[ckm]?m|%|gal|oz|lbs?){END}",
            lambda m: speller.count(f"{m['a']}.{m['b']}", speller.units[m["unit"]]),
            r"\d,\d",
        ),
        Rule(
            r"(?<=[\d)] )x(?= \()|(?<=\) )x(?= \d)|(?<=(?<![\w.])\d+|\))\((?![a-z]\))(?=[-\da-z])",
            _product,
            DIGIT,
            "=",
            r"[()]",
        ),
        Rule(
            r"(?<![\w)])\|(?=[-\w(][^|,]{0,60}(?<! )\||(?<=[-+*=] \|)[-\w(][^|,]{0,60}$)(?<sign>-)?",
            lambda m: "the absolute value of" + (" minus" if m["sign"] else ""),
            r"\|",
            "[=<>≤≥]",
        ),
        Rule(
            rf"{number}[eE](?<e>[-+]?\d{{1,3}}){END}",
            lambda m: f"{speller.number(m['n'])} times ten {speller.power(m['e'].lstrip('+'))}",
            DIGIT,
            r"\d[eE][-+\d]",
        ),
        # A number's plural, and not so many seconds: 1000s of, two 747s, 0s and 1s.
        Rule(
            rf"{START}{NUMBER_START}(?:(?<n>10+|10{{0,2}}(?:,000)+)'?s(?= of (?!silence|audio|video|rest|\w+ing\b))"
            r"|(?<n>[01])'?s(?= (?:and|or) [01]'?s)|(?<=[01]'?s (?:and|or) )(?<n>[01])'?s"
            rf"|(?<n>7[0-8]7)s|(?<=size |\b(?!T-)[A-Z]{{1,3}}-)(?<n>[1-9]\d{{0,2}})s){END}",
            partial(_plural, speller),
            DIGIT,
            r"\d'?s",
        ),
        Rule(
            rf"{START}(?:(?<=£\d+,? )(?<n>1?\d)s\.?|(?<n>\d\d?)s\.(?= 1?\dd\b))",
            lambda m: speller.count(m["n"], "shilling(s)"),
            DIGIT,
            r"\ds",
        ),
        Rule(
            rf"{START}{NUMBER_START}(?:(?<={TAKEN} )(?<n>1?\d)d\.|(?<n>[1-9]\d)p{END})",
            lambda m: None if is_near(r"[48]K|video|fps|film|shoot", m) else speller.count(m["n"], "penny|pence"),
            DIGIT,
            r"\d[dp]\b",
        ),
        Rule(
            rf"{number}[mM](?= \p{{Ll}})",
            lambda m: f"{speller.number(m['n'])} million" if _counts_millions(speller, m) else None,
            DIGIT,
            r"\d[mM] ",
        ),
    ]


def late_rules(speller: EnglishNumbers) -> list[Rule]:
    number = rf"{START}{NUMBER_START}(?<n>{speller.number_pattern})"
    return [
        Rule(rf"(?<=(?<![A-Za-z])\d)[-–](?=[\d.]+[kKMx]{END})", "to", DIGIT, r"\d[kKMx]"),
        Rule(
            rf"{START}{NUMBER_START}(?<n>\d{{1,3}})-?ish{END}", lambda m: speller.integer(m["n"]) + "-ish", DIGIT, "ish"
        ),
        Rule(rf"(?<=\b[QH]\d)[-–](?=[QH]\d{END})", "to", DIGIT, r"[QH]\d[-–]"),
        Rule(rf"(?<=(?:\d \p{{Ll}}{{2,8}}s|{TAKEN}) )x(?= [\d{TAKEN}])", "times", DIGIT, "s x "),
        Rule(
            rf"{number}(?<scale>[KMBT])(?= (?:\p{{Ll}}|model))",
            partial(_counted_in_scale, speller),
            DIGIT,
            r"\d[KMBT] ",
        ),
        Rule(
            rf"{number}(?<scale>k|bn|(?<=\.\d+|\d\d)M|(?<=\.\d+)B){END}", partial(_scaled, speller), DIGIT, r"\d[kbMB]"
        ),
        Rule(
            rf"{number}x{END}(?! *[-+=−^²³)])",
            lambda m: None if "=" in m.string else f"{speller.number(m['n'])} times",
            DIGIT,
            r"\dx",
        ),
        Rule(r"(?<=\b[Bb]etween \d[\d,.]*)[-–](?=\d)", "and", DIGIT, "etween"),
    ]


def _kitchen_measure(speller: EnglishNumbers, match: Match) -> str | None:
    amount = regex.search(r"(?r)(?<![\d.])(?:\d\d? )?\d\d?(?:[/.]\d\d?)? ?$", before_match(match))
    if not amount or (match["measure"] == "C" and len(amount[0]) > 2 and "/" not in amount[0]):
        return None
    noun = {"T": "tablespoon(s)", "t": "teaspoon(s)"}.get(match["measure"], "cup(s)")
    return speller.inflect(noun, not regex.fullmatch(r"(?:1|\d/\d) ?", amount[0]))


def _inches_or_feet(speller: EnglishNumbers, match: Match) -> str | None:
    mark, before = match[0][0], match.string[: match.start()]
    opened = regex.findall(rf"(?<![\w.,!?]){mark}(?=\S)", before)
    closed = regex.findall(rf"(?<=[\p{{L}}.,!?]){mark}(?!\w)", before)
    # With nothing after it, the mark may close a quotation that began in an earlier sentence.
    if len(opened) > len(closed) or (not after_match(match) and regex.fullmatch(YEAR, match["n"])):
        return None
    is_adjective = regex.search(r"\b(?:[Aa]n?|[Tt]he|my|your) [\d.,/x\" ]+$", before[-30:])
    is_one = is_adjective or regex.search(r"(?<![\d.,/]|\d )(?:1|\d/\d+)$", before[-30:])
    return speller.inflect("foot|feet" if match[0] == "'" else "inch(es)", not is_one)


def _temperature(speller: EnglishNumbers, match: Match) -> str | None:
    noun = speller.units[f"°{match['scale'].upper()}"]
    cues = _HEAT if regex.search(r"[\d.]\d$", before_match(match)) else "temperature|warming"  # not seat 2C
    is_an_ovens = match["scale"] == "F" and regex.search(r"\b[2-5]\d[05]$", before_match(match))
    return speller.inflect(noun, True) if is_an_ovens or is_near(cues, match) else None


def _product(match: Match) -> str:
    return " times (" if match[0] == "(" else "times"


def _coordinate(speller: EnglishNumbers, match: Match) -> str:
    nouns = {"n": "degree(s)", "m": "minute(s)", "s": "second(s)"}
    parts = [speller.count(match[part], noun) for part, noun in nouns.items() if match[part]]
    return " ".join([*parts, _BEARINGS[match["to"]]])


def _plural(speller: EnglishNumbers, match: Match) -> str:
    digits = match["n"].replace(",", "")
    is_model = len(digits) == 3 and digits != "100"
    words = speller.label(digits) if is_model else speller.cardinal(int(digits)).removeprefix("one ")
    return regex.sub("y$", "ie", words) + ("es" if words.endswith("x") else "s")


def _counts_millions(speller: EnglishNumbers, match: Match) -> bool:
    """2.5m voters, but not the 400m hurdles or 2m cables."""
    after = after_match(match)
    return speller.is_counted(after) and not regex.match(rf" {_MEASURED_IN_METERS}s\b", after)


def _counted_in_scale(speller: EnglishNumbers, match: Match) -> str | None:
    """10K followers and 7B parameters, but not 4K screens, 5K runs or "seat 12B faces"."""
    is_name = match[0] in ("2K", "4K", "5K", "8K", "3M") or regex.match(r" (?:runs|races)", after_match(match))
    if regex.match(rf" {_COUNTED_IN_MILLIONS}\b", after_match(match)) or (
        match["scale"] in "KM" and speller.is_counted(after_match(match)) and not is_name
    ):
        return f"{speller.number(match['n'])} {speller.scales[match['scale']]}"
    return None


def _scaled(speller: EnglishNumbers, match: Match) -> str | None:
    is_name = match[0] in ("4k", "8k") or regex.match(
        r" (?:run|race|walk|in (?:under )?(?:\d|\ufffc))", after_match(match)
    )
    if is_name and not speller.is_counted(after_match(match)):
        return None
    return f"{speller.number(match['n'])} {speller.scales[match['scale']]}"
