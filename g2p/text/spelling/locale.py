"""The form of a language's words for numbers, symbols, money and measures, and of the cues that choose a reading.

A table is written "key key=value; ...", with ␣ for a space in a key or at an end.
A noun is "one|many", with (s) for a regular
plural, a leading ♀ if it is feminine, and {} where the number goes if not in front. A currency is "unit/hundredth".
"""

from dataclasses import dataclass


def table(text: str) -> dict[str, str]:
    rows = (row.strip().rpartition("=") for row in text.split(";") if row.strip())
    return {key.replace("␣", " "): value.replace("␣", " ") for keys, _, value in rows for key in keys.split()}


# For a language that has no word of its own.
CURRENCIES = table(
    "$=dollar; €=euro; £=pound; ¥=yen; ¢=cent; ₽=rubel; ₺=lira; ₹ ₨=rupi; ₩=won; ₫=dong; ₪=shekel; ₦=naira; ₱=peso;"
    "₿=bitcoin; ₴=hryvnia; ฿=baht; ₸=tenge; ৳=taka; ₾=lari; ₼=manat; ֏=dram; ₵=cedi; ₡=colón; ₲=guaraní; ₭=kip;"
    "₮=tugrik; ៛=riel"
)


@dataclass(frozen=True)
class Cues:
    """Patterns for the words around a number that tell how it is read. All match in any case."""

    dialling: str  # before a phone number: call 911
    codes: str  # before digits that are no quantity: PIN
    references: str  # the same, but only for five digits or more: order 48213
    fillers: str  # what may stand between those and the digits
    counted: str  # after a quantity: a plural noun or a counter. Matches as written
    duration: str  # near 1:23:45
    clock: str  # before 1:23:45
    rating: str  # near 8/10
    numbered: str  # before a Roman numeral: chapter
    copulas: str = ""  # join a code to a cue some words back: the PIN for this card is
    after_code: str = ""  # 911 operator. Matches as written
    phone: str = r"\d{10,11}"  # bare digits that are a phone number unless they count something
    quantity: str = ""  # near such digits, when they are a quantity after all
    ratio: str = ""  # near 1:10
    date: str = ""  # before a day and a month with no year: on 3/4
    rulers: str = ""  # names and titles whose numeral is regnal
    queens: str = ""


@dataclass(frozen=True)
class Locale:
    words: str  # for symbols; also "point" (decimal), "to" (a range), "with" (before cents) and the like
    units: str
    prefixes: str  # the words for k M G T m μ n, which make kW of W
    currencies: str
    date: str  # "day and month|with the year"
    time: str  # "on the hour|with minutes|with seconds"
    fraction: str
    rating: str
    cues: Cues
    months: str = ""
    weekdays: str = ""
    decimal: str = "."
    cardinal: str = "numbering"
    masculine: str = ""  # the styles for counting a noun, if they differ from `cardinal`
    feminine: str = ""
    feminine_nouns: str = "(?!)"  # a pattern, for nouns that are not in a table
    not_nouns: str = ""
    scales: str = ""  # words such as "million", which come between an amount and its currency
    of: str = ""  # between millions and what they count
    per: str = "{} / {}"
    abbreviations: str = ""
    space: str = " "
