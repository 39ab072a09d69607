"""One sentence to the units that speak it: clean-up, then the lexicon, then the spelling rules."""

import unicodedata
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

import regex

from mlx_engines.g2p.text.characters import ARABIC_PROCLITIC, UNSPACED, clean, graphemes, is_speakable
from mlx_engines.g2p.text.formulas import FORMULA, in_plain_symbols, may_hold_formula
from mlx_engines.g2p.text.lexicon import Lexicon
from mlx_engines.g2p.text.spelling.rules import TAKEN, Rule, apply
from mlx_engines.g2p.text.units import Unit
from mlx_engines.g2p.types import Part, Phonemes

Replacement = tuple[int, int, Part]  # a start, an end, and what is said for the text between them

_NEEDS_SPACE = regex.compile(rf"(?![{UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}]").match
_POSSESSIVE = regex.compile(r"['’]s\b")
_IS_PROCLITIC = regex.compile(ARABIC_PROCLITIC).fullmatch
_IS_HANGUL = regex.compile(r"\p{Hangul}").match


def to_units(
    sentence: str,
    rules: Sequence[Rule] | None,
    lexicon: Lexicon | None,
    tags: regex.Pattern[str] | None = None,
    silent: Collection[int] = (),
    given: Sequence[Replacement] = (),
) -> list[Unit]:
    """With no `rules`, not even an empty list, only the lexicon applies. What `tags` matches stays as it is.

    The characters at the `silent` places are taken out first. What is `given` goes before any other reading.
    """
    sources = graphemes(sentence)
    if rules is None:
        forms = sources
    else:
        # Spaces that clean-up adds are needed only between digits: 1½, ①②.
        forms = [clean(source) for source in sources]
        if silent:
            starts = accumulate(map(len, sources), initial=0)
            forms = ["" if start in silent else form for form, start in zip(forms, starts, strict=False)]
        for index, form in enumerate(forms):
            if len(form) > 1 and " " in form:
                form = form if index and forms[index - 1][-1:].isdigit() else form.lstrip(" ")
                forms[index] = form if "".join(forms[index + 1 : index + 2])[:1].isdigit() else form.rstrip(" ")
    text = "".join(forms)
    if given:
        written, cleaned = (list(accumulate(map(len, own), initial=0)) for own in (sources, forms))
        given = [(cleaned[bisect_left(written, a)], cleaned[bisect_left(written, b)], part) for a, b, part in given]
    readings = _readings(text, rules, lexicon, tags, [own for own in given if own[0] < own[1]])

    units: list[Unit] = []
    position = read_to = 0
    apart = False  # the last unit is a replacement, which must not run into the next word
    for source, form in zip(sources, forms, strict=True):
        start, position = position, position + len(form)
        if start < read_to:
            units[-1] = units[-1]._replace(source=units[-1].source + source)
            source = ""
        start = max(start, read_to)
        if not form and source:
            units.append(Unit(source, ""))
        while start < position:
            if replaced := start in readings:
                end, part = readings[start]
                read_to = end
                unit = Unit(source, part.symbols, True) if isinstance(part, Phonemes) else Unit(source, part)
            else:
                end = next((index for index in range(start + 1, position) if index in readings), position)
                unit = Unit(source, text[start:end]) if rules is None else _plain(source, text[start:end])
            is_joined = replaced and apart and text[start].isdigit() and _IS_PROCLITIC(units[-1].spoken)
            if units and (replaced or apart) and not is_joined and _collide(units[-1].spoken[-1:], unit.spoken[:1]):
                units.append(Unit("", " "))
            elif units and units[-1].unspoken and unit.spoken in (",", ".", "!", "?", ";", ":"):
                _close_gap(units)
            units.append(unit)
            start, source, apart = end, "", replaced
    # An abbreviation's stop may be the sentence's too.
    if apart and text[-1] in ".!?" and units[-1].spoken[-1:] != text[-1]:
        units.append(Unit("", text[-1]))
    return units


def _readings(
    text: str,
    rules: Sequence[Rule] | None,
    lexicon: Lexicon | None,
    tags: regex.Pattern[str] | None,
    given: Sequence[Replacement],
) -> dict[int, tuple[int, Part]]:
    readings: dict[int, tuple[int, Part]] = {}
    text = _take(given, text, rules, readings)
    whole = tags  # what is read as a whole, before the lexicon can look inside it
    if rules is not None and may_hold_formula(text):
        whole = regex.compile(f"(?<formula>{FORMULA})|{tags.pattern if tags else '(?!)'}")
    if whole:
        for match in whole.finditer(text):
            if TAKEN in match[0] and given:
                continue
            is_formula = match.groupdict().get("formula")
            readings[match.start()] = match.end(), _formula(match[0], rules or ()) if is_formula else match[0]
            text = text[: match.start()] + TAKEN * len(match[0]) + text[match.end() :]
    if lexicon:
        text = _take(lexicon.find(text), text, rules, readings)
    return readings | {start: (end, words) for start, end, words in apply(rules or (), text)}


def _take(
    found: Iterable[Replacement], text: str, rules: Sequence[Rule] | None, readings: dict[int, tuple[int, Part]]
) -> str:
    """Adds to `readings`, and returns the text with those places taken."""
    for start, end, part in found:
        if isinstance(part, str) and rules is not None:  # a respelling may hold digits
            units = to_units(part, rules, None)
            part = "".join(unit.unspoken or unit.spoken for unit in units)
        elif isinstance(part, Phonemes) and _POSSESSIVE.match(text, end):
            part, end = _possessive(part), end + 2
        readings[start] = end, part
        text = text[:start] + TAKEN * (end - start) + text[end:]
    return text


def _formula(latex: str, rules: Sequence[Rule]) -> str:
    return " ".join("".join(unit.spoken for unit in to_units(in_plain_symbols(latex), rules, None)).split())


def _possessive(name: Phonemes) -> Phonemes:
    """English's ending, in IPA. Left as text, it would be read as the letter S."""
    last = name.symbols[-1]
    return Phonemes(name.symbols + ("ɪz" if last in "szʃʒʧʤ" else "s" if last in "ptkfθ" else "z"))


def _plain(source: str, form: str) -> Unit:
    if all(map(is_speakable, form)):
        return Unit(source, form)
    if unicodedata.category(form[0])[0] == "L":  # a letter keeps its sound, whatever is stuck to it
        return Unit(
            source, "".join(filter(is_speakable, form)), unspoken="".join(c for c in form if not is_speakable(c))
        )
    return Unit(source, " ", unspoken=source or form)


def _collide(left: str, right: str) -> bool:
    return bool(_NEEDS_SPACE(left) and _NEEDS_SPACE(right) and not (_IS_HANGUL(left) and _IS_HANGUL(right)))


def _close_gap(units: list[Unit]) -> None:
    """Takes back the spaces before a punctuation mark, where a symbol was left out."""
    for index in reversed(range(len(units))):
        if units[index].spoken != " ":
            break
        units[index] = units[index]._replace(spoken="")
