"""SSML's `say-as`, with the values of the W3C's note and the commonest of the vendors'."""

import regex

from mlx_engines.g2p.text.characters import clean_text, graphemes
from mlx_engines.g2p.text.spelling import roman, rules_for, split_tag
from mlx_engines.g2p.text.spelling.languages.en.capitals import in_letters
from mlx_engines.g2p.text.spelling.numerals import MOST_DIGITS
from mlx_engines.g2p.text.spelling.speller import Speller

_ORDINALS = (  # the CLDR's rule set for each language
    dict.fromkeys(("de", "en", "ja", "vi", "yue", "zh"), "ordinal")
    | dict.fromkeys(("es", "fr", "hi", "it", "pt"), "ordinal-masculine")
    | {"ko": "ordinal-native"}
)
_AS_USUAL = ("address", "currency", "fraction", "measure", "name", "unit")  # the spelling rules know these by sight
_MARKS = {".": "dot", "-": "dash", "/": "slash", "_": "_"}


def say_as(text: str, kind: str, format: str, language: str) -> str | None:
    """Text for the spelling rules to finish. None if it cannot be read that way."""
    text, speller = clean_text(text).strip(), rules_for(*split_tag(language)).speller
    if kind in _AS_USUAL:
        return text
    if kind in ("characters", "spell-out", "verbatim", "letters"):
        return _characters(text, speller)
    if kind in ("digits", "number_digit"):
        return _characters(regex.sub(r"(?<=\d)[,.](?=\d{3})", "", text), speller)
    if kind == "telephone":
        groups = [_characters(group, speller) for group in regex.findall(r"[\p{L}\d*#]+", text)]
        return "+ " * text.startswith("+") + ", ".join(groups)
    if speller is None:  # eSpeak reads this language's digits
        return text if kind in ("cardinal", "number") else None
    if kind == "ordinal" or (kind, format) == ("number", "ordinal"):
        return _ordinal(text, speller)
    if kind in ("cardinal", "number"):
        return _cardinal(text, speller)
    return _date(text, format, speller) if kind == "date" else _time(text, speller) if kind == "time" else None


def _characters(text: str, speller: Speller | None) -> str:
    said = []
    for run in regex.findall(r"[A-Za-z]+|(?! )\X", text):
        if run.isascii() and run.isalpha() and speller and speller.language == "en":
            said.append(in_letters(run.upper()))
        elif speller and run.isdecimal():
            said.append(speller.digits(run))
        elif speller and run in _MARKS:
            said.append(speller.words.get(_MARKS[run], ","))
        else:
            said += graphemes(run.upper())
    return " ".join(said)


def _whole(text: str, speller: Speller) -> int | None:
    if regex.fullmatch(r"(?=.)M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})", text.upper()):
        return roman.value(text.upper())
    parsed = speller.parse(text) if regex.fullmatch(r"[0-9][0-9., ']*", text) else None
    return int(parsed[0]) if parsed and not parsed[1] and len(parsed[0]) <= MOST_DIGITS else None


def _cardinal(text: str, speller: Speller) -> str | None:
    sign, amount = {"-": "minus", "−": "minus", "+": "+"}.get(text[:1]), text.lstrip("-−+ ")
    if (number := _whole(amount, speller)) is not None:
        words = speller.cardinal(number)
    elif regex.fullmatch(r"[0-9]+(?:[.,][0-9]+)+", amount):
        words = speller.number(amount)
    else:
        return None
    return speller.join(speller.words[sign] if sign else "", words)


def _ordinal(text: str, speller: Speller) -> str | None:
    number = _whole(regex.sub(r"(?<=\d)(?:\.?[\p{L}°]+|\.)$", "", text), speller)
    return speller.cardinal(number, _ORDINALS[speller.language]) if number and speller.language in _ORDINALS else None


def _date(text: str, format: str, speller: Speller) -> str | None:
    if not regex.fullmatch(r"[0-9]{1,8}(?:[-/. ][0-9]{1,4}){0,2}", text):
        return text  # with its month in words
    fields = regex.findall(r"[0-9]+", text)
    if len(text) == len(fields[0]) == 8:
        fields = regex.findall("(....)(..)(..)" if format[:1] in ("y", "") else "(..)(..)(....)", text)[0]
    usual = "ymd" if len(fields[0]) == 4 else "mdy" if speller.month_first else "dmy"
    order = "".join(dict.fromkeys(regex.findall("[ymd]", format))) or usual[: len(fields)]
    given = dict(zip(order, fields, strict=False))
    year, month, day = given.get("y", ""), int(given.get("m", 1)), int(given.get("d", 1))
    if len(order) != len(fields) or not (1 <= month <= 12 and 1 <= day <= 31 and len(year) <= 4):
        return None
    if "m" in given and "d" in given:
        return speller.date(year, month, day, "")
    if not speller.months:  # they are counted, with a word that the rules know only in a whole date
        return None
    if "d" in given:
        return speller.cardinal(day, "ordinal") if speller.language == "en" else speller.day(day, "")
    return speller.join(speller.month(month) if "m" in given else "", year and speller.year(year))


def _time(text: str, speller: Speller) -> str | None:
    """In the form that the spelling rules take for a time of day."""
    match = regex.fullmatch(
        r"([0-9]{1,2})(?:[:.h]?([0-5][0-9]))?(?:[:.]?([0-5][0-9]))? ?(?:([AaPp])\.?[Mm]?\.?)?", text
    )
    if not match or int(match[1]) > 24:
        return None
    hour, minute, second, half = match.groups("")
    if half:
        return f"{int(hour)}:{minute or '00'}{second and ':'}{second} {half.upper()}M"
    return speller.time(int(hour), int(minute or 0), int(second or 0))
