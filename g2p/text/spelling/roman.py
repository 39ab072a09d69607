"""Roman numerals."""

from collections.abc import Callable
from functools import partial

from mlx_engines.g2p.text.spelling.patterns import END, LETTER, START, after_match, before_match, follows
from mlx_engines.g2p.text.spelling.rules import Match, Rule, compiled
from mlx_engines.g2p.text.spelling.speller import Speller

NUMERAL = r"(?=[IVXLCDM])M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})(?<=[IVXLCDM])"
SMALL = r"(?=[IVX])X{0,3}(?:I[XV]|V?I{0,3})(?<=[IVX])"  # these are seldom anything else
ENDS = rf"(?!{LETTER}|\d|['’](?!s\b)\p{{L}}|\.\p{{L}}|[&+]|-(?:rays?|rated|Men|Files|shaped|neck|axis))"
HAS_NUMERAL = r"(?<![A-Za-z])(?:[IVXLCDM]{2,}|[VX]|(?<=\p{L}{3} )I)(?![A-Z])(?![a-z]{4})"
_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_ALSO_LETTERS = ("XX", "XXX", "XI", "VI")  # these need a name or a cue
_ALSO_WORDS = ("i", "v", "x", "vi", "xi", "li", "di", "mi", "ci", "dix", "mix", "div", "cm", "mm", "ml", "cd")
# How the names of rulers end, where no list could hold them all.
_ROYAL = (
    r"\p{L}{2,}(?:[sz][lł]a[vw]o?|laus|lao|m[ií]r|miro|m[ou]ndo?|berto?|[lr]?[aeo]ric[ho]?|fredo?|wulf|hotep|mos[ei]s?"
    r"|varman|gupta|ezzar|eser|dates?|(?<=\p{L}{4})(?:ius|[klnr]os|chus|anus))"
    r"|Abbas|Ahme[dt]|Ahmad|Bayezid|Faisal|Mahmud|Muhammad|Mustafa|Osman|Ramsete|Shapur|Khosrow"
)
# English's pronoun, unless what follows could not come after that.
_AFTER_ONE = r"$|[^\w ]| (?:[\p{Lu}\d(–—-]|(?:of|and|or|in|on|to|is|has|diabetes|errors?|\w{3,}s(?<!ss|always))\b)"


def value(numeral: str) -> int:
    values = [_VALUES[letter] for letter in numeral.upper()]
    return sum(-size if size < after else size for size, after in zip(values, [*values[1:], 0], strict=True))


def title_rule(say: Callable[[int], str]) -> Rule:
    return Rule(
        rf"^(?:{SMALL}(?=[.:]?$|[.:] \p{{Lu}}.*(?<![.!?\"])$)|(?=[XLC]\w*[IVX]|XL\.)(?![MD]){NUMERAL}(?=\.?$))",
        lambda m: say(value(m[0])),
        "^[IVXLC]+(?:$|[.:])",
    )


def rules(speller: Speller) -> list[Rule]:
    return [
        Rule(
            rf"{START}(?<a>(?i:{SMALL}))(?<link>[-–/])(?<b>(?i:{SMALL})){END}",
            partial(_pair, speller),
            r"(?i)\b[ivx]+[-–/][ivx]+\b",
        ),
        Rule(
            rf"{START}(?<![./]){NUMERAL}{ENDS}(?<dot>\.)?"
            if speller.language == "de"
            else rf"{START}(?<!/){NUMERAL}{ENDS}",
            partial(_capitals, speller),
            HAS_NUMERAL,
        ),
        Rule(
            rf"(?:(?<=\p{{L}} )|(?<=\()(?=\w+\))){NUMERAL.lower()}{ENDS}",
            partial(_small_letters, speller),
            r"[ (](?:[ivx]|[ivxlcdm]{2,})\b(?!')",
        ),
    ]


def _capitals(speller: Speller, match: Match) -> str | None:
    numeral, before, after = match[0].rstrip("."), before_match(match), after_match(match)
    number, is_small = value(numeral), bool(compiled(SMALL).fullmatch(numeral))
    dot = match[0][len(numeral) :]
    is_pronoun = numeral == "I" and speller.language == "en" and not compiled(_AFTER_ONE).match(after)
    is_article = numeral == "I" and speller.language == "it" and compiled(r" \p{Lu}").match(after)  # I Promessi Sposi
    if is_article or (len(numeral) == 1 and not is_small):
        return None
    if follows(speller.cues.numbered, match) and not before.endswith((", ", ": ")):
        is_lower_case = compiled(r"(?r)\b\p{Ll}+ $").search(before) and not after.startswith((" diabetes", " error"))
        if numeral == "I" and speller.language == "en" and (is_pronoun or is_lower_case) and not follows("War", match):
            return None
        return speller.cardinal(number) + dot
    if name := compiled(r"(?r)(?:(?<previous>\p{L}+),? )?(?<!\p{L})(?<name>\p{Lu}\p{L}+) $").search(before):
        is_queen = _is_named(speller.cues.queens, name)
        is_ruler = is_queen or _is_named(speller.cues.rulers, name)
        is_ruler = is_ruler or bool(not is_pronoun and compiled(_ROYAL).fullmatch(name["name"]))
        is_initial = len(numeral) == 1 and compiled(r"\. \p{Lu}").match(dot + after)
        if is_initial or (is_pronoun and not _starts_phrase(speller, name)):
            return None
        is_sequel = len(numeral) > 1 or (numeral == "V" and _is_fifth_sequel(speller, match))
        if is_small and (is_ruler or is_sequel) and not _is_intravenous(speller, match):
            return speller.regnal(number, match, is_ruler=is_ruler, is_queen=is_queen)
    is_plain = is_small and len(numeral) > 1 and numeral not in _ALSO_LETTERS and not _is_intravenous(speller, match)
    is_plain = is_plain or match.string in ("VI.", "XI.")  # a heading's number
    return speller.cardinal(number) + dot if is_plain or len(numeral) > 3 else None


def _pair(speller: Speller, match: Match) -> str | None:
    """Chapters IV-VI, phase II/III."""
    low, high = value(match["a"]), value(match["b"])
    if low >= high or not (
        follows(rf"{speller.cues.numbered}|pp\.|pages", match) or (match[0].isupper() and len(match["a"]) > 1)
    ):
        return None
    return speller.join(speller.cardinal(low), speller.words["to"] * (match["link"] != "/"), speller.cardinal(high))


def _is_named(names: str, found: Match) -> bool:
    return bool(names) and any(
        compiled(f"(?i){names}").fullmatch(word or "") for word in found.group("previous", "name")
    )


def _starts_phrase(speller: Speller, name: Match) -> bool:
    """Unlike the name in "I told Mary I was late"."""
    previous = (name["previous"] or "").lower()
    return previous in ("", "of", "under", "by", "and", "when", "king", "queen", "pope", "emperor", "tsar")


def _is_fifth_sequel(speller: Speller, match: Match) -> bool:
    """Not an initial, a key or "versus"."""
    is_letter = follows("the|a|press|ctrl|command|shift|letter|big|deep|flying|let|if|where", match)
    return speller.language == "en" and not is_letter and not compiled(r"\.? \p{Lu}|-| =").match(after_match(match))


def _is_intravenous(speller: Speller, match: Match) -> bool:
    if match[0] != "IV" or speller.language != "en":
        return False
    care = r"[ -](?:fluids?|drips?|lines?|bags?|poles?|therapy|antibiotics?|infusions?|access|drugs?|medications?)\b"
    return follows("an|the|his|her|my|your|via|by|mg", match) or bool(compiled(care).match(after_match(match)))


def _small_letters(speller: Speller, match: Match) -> str | None:
    numeral, after = match[0], after_match(match)
    if len(numeral) == 1 and numeral not in "ivx":
        return None
    if before_match(match).endswith("("):  # an item's label
        is_item = compiled(SMALL).fullmatch(numeral.upper()) and not compiled(r"(?r)\w\($").search(before_match(match))
        is_item = is_item and (len(numeral) > 1 or (numeral == "i" and "(h)" not in match.string))
        return speller.cardinal(value(numeral)) if is_item else None
    if numeral in _ALSO_WORDS and (
        compiled(r" [\p{L}\d]").match(after) or (len(numeral) > 1 and numeral[0] not in "vx")
    ):
        return None
    return speller.cardinal(value(numeral)) if follows(speller.cues.numbered, match) else None
