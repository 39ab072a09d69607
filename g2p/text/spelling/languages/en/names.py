"""Numbers that name or rank a thing in English: No. 5, 22nd, v1.2, Room 101, 1920x1080."""

from functools import partial

import regex

from mlx_engines.g2p.text.spelling import roman
from mlx_engines.g2p.text.spelling.codes import THREE_DIGITS
from mlx_engines.g2p.text.spelling.languages.en.speller import EnglishNumbers
from mlx_engines.g2p.text.spelling.locale import table
from mlx_engines.g2p.text.spelling.patterns import (
    END,
    NUMBER_END,
    NUMBER_START,
    START,
    after_match,
    before_match,
    follows,
    is_near,
)
from mlx_engines.g2p.text.spelling.rules import DIGIT, TAKEN, Match, Rule, any_of

_NUMBERED = table(
    "No. NO.=number; Nos.=numbers; Fig. fig.=figure; Figs.=figures; p. pg.=page; pp.=pages; Vol. vol.=volume;"
    "Ch. ch. Chap.=chapter; Sec.=section; Art.=article; Eq. eq.=equation; Ext. ext.=extension; Tel. tel.=telephone;"
    "c. ca.=circa; Ste.=Suite; Rm.=Room; para.=paragraph; est. Est.=established; max. Max.=maximum;"
    "Op. op.=opus; Pt.=part"
)
# Three or four digits after one of these are said in pairs.
_NAMED_BY_NUMBER = (
    r"(?i:room|flight|route|highway|interstate|gate|suite|apartment|unit|platform|bus|model|error|status|form)"
    r"|Boeing|Airbus|Xbox|Ryzen(?: \d)?|Radeon|GeForce|Snapdragon|Nokia|Porsche|Peugeot|Fiat|Office|Microsoft"
    r"|Fahrenheit|(?!THE|AND|FOR|ALL|WAS|ARE|HAS|TOP|GET)[A-Z]{2,4}"
)
_SCRIPTURE = (
    "Genesis|Exodus|Leviticus|Numbers|Deuteronomy|Joshua|Judges|Samuel|Kings|Chronicles|Job|Psalms?|Proverbs|Ecclesiastes"
    "|Isaiah|Jeremiah|Ezekiel|Daniel|Micah|Matthew|Mark|Luke|John|Acts|Romans|Corinthians|Galatians|Ephesians|Philippians"
    "|Colossians|Thessalonians|Timothy|Hebrews|James|Peter|Revelation|Surah|Quran"
)
_IN_RATIO = r"(?:aspect|display|(?:wide)?screen|monitor|panel|format|mix|mixture|split|scale)s?\b"
_MUSIC = "song|melod|music|waltz|tempo|rhythm|beat|signature|piece|movement|bar|dance|written|compos|play|key"
_COMPARED = r"[a-z]|[\d.]+|is|was|are|were|be|of|if|for|in|at|to|and|or|with|aged?|children|kids|score|value|pH"
_LIFE = table("b.=born; d.=died; r.=reigned; fl.=flourished")
_FUNCTIONS = table("sin=sine; cos=cosine; tan=tangent; ln=natural log; lim=the limit; sqrt=the square root of")
_HAS_SUFFIX = (DIGIT, r"(?i)\d[snrt][tdh]")

SYMBOL_RULES = (
    Rule(rf"(?<=[\w{TAKEN}]{{2}})\.(?=\p{{Ll}}{{2}})", "dot", r"[\w/]\.[A-Za-z]"),
    Rule(r"(?<=^|[ /])\.(?=\p{Ll}{3})", "dot", r"(?:^|[ /])\.[a-z]"),
    Rule(rf"(?<!\S)#(?=\p{{Lu}}{{1,3}}{TAKEN}{{3}})", "number", "#"),
    Rule(r"(?<!\S)#(?=\p{L})", "hashtag", "#"),
    Rule(r"(?<!\S)#(?= of\b)", "number", "#"),
    Rule(r"(?<=\p{Ll} )#(?=[,.]?$|, | (?:key|sign|symbol|character))|(?<=\p{Ll}{2})#(?=\p{L})", "hash", "#"),
    Rule(r"(?<=\b(?:is|are) )(?:>>|<<)(?= )", lambda m: f"much {'greater' if m[0] == '>>' else 'less'} than", ">>|<<"),
    Rule(r"(?:\\{1,2}n){2,}", " ", r"\\n"),  # newlines, as a program escapes them
    Rule(r"(?<!\S)/(?=\w)", "slash", "/"),
    Rule(rf"\b{any_of(_FUNCTIONS)}(?=\(|  )", lambda m: _FUNCTIONS[m[0]], r"[nstm](?:\(|  )"),
)


def early_rules(speller: EnglishNumbers) -> list[Rule]:
    def version(text: str) -> str:
        return " point ".join(map(speller.integer, text.split(".")))

    return [
        Rule(rf"{START}(?<!\.){any_of(_NUMBERED)}(?= ?[\d{TAKEN}])", lambda m: _NUMBERED[m[0]], r"\. ?[\dIVXivx]"),
        Rule(r"(?<=\d(?:st|nd|rd|th)) ?[-–] ?(?=\d+(?:st|nd|rd|th)\b)", "to", *_HAS_SUFFIX),
        Rule(
            rf"{NUMBER_START}(?<!/)(?<n>\d{{1,3}}(?:,\d{{3}}){{1,3}}|\d{{1,12}})(?i:st(?! \d\d? ?lb)|nd|rd|th){END}",
            lambda m: speller.ordinal(int(m["n"].replace(",", ""))),
            *_HAS_SUFFIX,
        ),
        Rule(rf"{START}[vV](?<n>\d+(?:\.\d+)+){END}", lambda m: "version " + version(m["n"]), DIGIT, r"\d\.\d"),
        Rule(
            rf"(?<=^|[(,;] ?){any_of(_LIFE)}(?= ?(?:\d{{3,4}}\b|{TAKEN}))",
            lambda m: _LIFE[m[0]],
            DIGIT,
            r"[bdrl]\. ?\d",
        ),
        Rule(r"(?<=\ufffc )(?:c|cent)\.", "century", r"\d[snrt][tdh] c(?:ent)?\."),
        Rule(r"(?<=\ufffc )[Ee]dn?\.", "edition", r"\d[snrt][tdh] [Ee]dn?\."),
        Rule(r"(?<=\d)pc(?! \p{Ll}*(?:set|kit|pack))\b", "percent", DIGIT, r"\dpc"),
        Rule(r"(?<=\d) ?pt\b(?!\.)", "point", DIGIT, r"\d ?pt\b"),
        # Shares of a hundred, which are no fraction: 70/30.
        Rule(r"(?<![\d/.])[1-9]\d(?:/[1-9]?\d){1,3}(?![\d/]|\.\d)", partial(_shares, speller), DIGIT, r"\d/\d"),
        Rule(
            rf"(?<=\b(?i:a|the|his|her|my|Colt) )\.(?<n>22|32|38|44|45"
            rf"|357){END}(?![%.]?\d|%| (?:p|ERA|avg|average|batting))",
            lambda m: speller.label(m["n"]) if len(m["n"]) > 2 else speller.integer(m["n"]),
            DIGIT,
            r" \.\d",
        ),
        Rule(r"(?<!\S)<3+(?![\w%]|[.,]\d)", _heart, "<3"),
        Rule(
            rf"(?<=(?<![\d:])(?<a>\d\d?)):(?=(?<b>[1-9]\d) {_IN_RATIO})",
            lambda m: "to" if m["a"] == "1" or int(m["a"]) > int(m["b"]) else None,
            r"\d:\d",
        ),
        Rule(
            rf"{START}(?<book>(?=[ivx]{{2}})x{{0,3}}(?:i[xv]|v?i{{0,3}}))\.(?<rest>\d+(?:\.\d+)*)",
            lambda m: version(f"{roman.value(m['book'])}.{m['rest']}"),
            r"[ivx]\.\d",
        ),
        # A year and a page.
        Rule(r"\b(?<year>(?:1[5-9]|20)\d\d):(?=\d{2,4}\b(?!:))", lambda m: speller.year(m["year"]) + ", ", r"\d{4}:\d"),
        Rule(
            r"(?<![\d/])(?<a>[2-79]|12)/(?<b>[248])(?= (?:time\b(?! (?:job|position))|meter|metre))",
            lambda m: " ".join(map(speller.integer, m.group("a", "b"))) if is_near(_MUSIC, m) else None,
            r"\d/[248] [tm]",
        ),
        Rule(r"(?<=\w )No(?= \d{1,3}\b)", "number", DIGIT, r"No \d"),
        Rule(r"(?<!\d ?)\b[Mm]in\.(?= \d)", "minimum", DIGIT, r"in\. \d"),
        Rule(r"(?<=\bthe )(?<n>2?[23])d(?= (?:of|inst)\b)", lambda m: speller.ordinal(int(m["n"])), DIGIT, r"\dd "),
        Rule(
            rf"{START}(?<!_)[1-9]\d{{0,2}}(?:_\d{{3}})+{END}",
            lambda m: speller.integer(m[0].replace("_", "")),
            r"\d_\d",
        ),
        Rule(
            rf"{START}{NUMBER_START}(?<n>\d\d?) ?st(?= \d\d? ?lbs?\b)",
            lambda m: speller.count(m["n"], "stone"),
            DIGIT,
            "lb",
        ),
        Rule(r"(?<=\w,? )no\.(?= ?[\d\ufffc])", "number", DIGIT, r"no\."),
        Rule(
            rf"(?<=\b(?:{_SCRIPTURE}) )(?<chapter>\d{{1,3}}):(?<verse>\d{{1,3}})"
            rf"(?:[-–](?<last>\d{{1,3}}))?(?![:\d]| ?[AaPp]\.?[Mm])",
            partial(_verse, speller),
            DIGIT,
            r"[a-z] \d+:\d",
        ),
        Rule(
            rf"{START}(?<h>[01]\d|2[0-3])(?<m>[0-5]\d)(?= (?:GMT|UTC|Zulu|[ECMP][SD]?T)\b"
            rf"|(?<=\b(?:0\d{{3}}|at \d{{4}})) (?:hours|hrs)\b)",
            partial(_military_time, speller),
            DIGIT,
            r"\d{4} [A-Zh]",
        ),
        # A model and its variant, which are no range: 737-800, i7-9700K.
        Rule(
            rf"{START}(?<![.,-])(?:(?<a>7[0-8]7)-(?<b>[1-9]00)(?! \p{{Ll}}+s\b)|(?<=\bi[3579]-)(?<b>\d{{4,5}}))(?!\d)",
            lambda m: " ".join(map(speller.label, filter(None, m.group("a", "b")))),
            DIGIT,
            r"\d-\d{3}",
        ),
        Rule(rf"(?<=\b[A-Z])\.(?<n>\d{{3}}){NUMBER_END}", lambda m: speller.label(m["n"]), DIGIT, r"[A-Z]\.\d"),
        Rule(
            rf"(?<=\b(?:[Vv]ersion|Python|iOS|macOS|[Ss]ection|[Cc]hapter|[Ff]igure|[Tt]able"
            rf"|[Rr]ule|[Cc]lause) )\d+(?:\.\d+)+{NUMBER_END}",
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
            rf"|(?<=\b[Aa] )(?:[345]0[1-9]|429){NUMBER_END}(?!-)"
            rf"|{NUMBER_START}\d{{3}}(?= (?:errors?|MAX|A\.?D|B\.?CE?)\b)",
            partial(_name, speller),
            DIGIT,
            THREE_DIGITS,
        ),
        Rule(r"(?<=\b\p{Lu}\p{Ll}+ )101(?=[.:,!?]?$|[:,]| (?:course|class)\b)", "one oh one", DIGIT, " 101"),
        Rule(r"(?<![\w'])'(\d\d)(?![\w'])", lambda m: speller.year(m[1]), DIGIT, r"'\d"),
    ]


def _heart(match: Match) -> str | None:
    """Where it cannot be "less than three"."""
    if follows("I|we|they", match) and regex.match(r" \p{L}", after_match(match)):
        return "love"
    if not regex.search(r"\p{L}", match.string):  # a segment must say something
        return "heart" if not match.string.strip("<3 .!") else None
    ends_clause = regex.match(r"[.!]*$| \p{Lu}\p{Ll}| <3", after_match(match))
    return "" if ends_clause and not follows(_COMPARED, match) and "=" not in match.string else None


def _shares(speller: EnglishNumbers, match: Match) -> str | None:
    shares = [int(share) for share in match[0].split("/")]
    is_split = sum(shares) == 100 and (
        shares[0] > shares[1] or len(shares) > 2 or after_match(match).startswith(" split")
    )
    return " ".join(map(speller.cardinal, shares)) if is_split and "=" not in match.string else None


def _verse(speller: EnglishNumbers, match: Match) -> str:
    verses = " to ".join(speller.integer(verse) for verse in match.group("verse", "last") if verse)
    return f"{speller.integer(match['chapter'])}, {verses}"


def _military_time(speller: EnglishNumbers, match: Match) -> str:
    hour, minute = (speller.year(part) if part[0] == "0" else speller.integer(part) for part in match.group("h", "m"))
    return f"{hour} {'hundred' if match['m'] == '00' else minute}"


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
