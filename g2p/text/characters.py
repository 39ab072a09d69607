"""Unicode clean-up, and the classes of characters that the front end shares."""

import unicodedata
from functools import lru_cache

import regex

# Scripts written without spaces between words, and their punctuation. For use inside a character class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u3001-\u303f・ー！（），：；？"
# "And", "by", "for" and "the", which are written as part of the next word. Standing apart, they would be spelled.
ARABIC_PROCLITIC = "(?:[وف]?(?:[بك]?ال|لل|[بلك])|و)"
# Layout hints with no sound and no meaning: soft hyphen, zero-width space, byte-order mark, direction marks.
INVISIBLE = frozenset(
    "\u00ad\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff"
)
TERMINAL_CODE = regex.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")

is_unspaced = regex.compile(f"[{UNSPACED}]").match
has_speech = regex.compile(r"[\p{L}\p{N}]").search
graphemes = regex.compile(r"\X").findall

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ´′", "'")
    | dict.fromkeys("“”„‟″", '"')
    | dict.fromkeys("‐‑‒", "-")
    | {"―": "—", "⁄": "/", "∕": "/", "˚": "°", "٪": "%", "٫": ".", "٬": ",", "ـ": "", "‼": "!!", "⁉": "!?", "‽": "?!"}
)
# Compatibility forms that carry meaning which NFKC would lose.
_KEPT = frozenset("！（），：；？…ºª№™ำຳ⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿˣ")
# NFKC turns a Korean letter that stands alone (ㅋ) into a piece of a syllable.
_LONE_JAMO = {ord(unicodedata.normalize("NFKC", chr(code))): code for code in range(0x3131, 0x318F)}
_SELECTORS = regex.compile(r"[\p{Variation_Selector}\u20e3]")
_JOINERS = regex.compile("[\u200c\u200d]")
_NEEDS_JOINERS = regex.compile(r"(?![\p{Latin}\p{Greek}\p{Cyrillic}\p{Han}])\p{L}")
_SPEAKABLE = regex.compile(
    r"[\p{L}\p{M}\p{Nd}\p{Nl}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Pd}\p{Terminal_Punctuation}\u200c\u200d \"'¡¿…·・་׳״՛՜՝՞]"
)


@lru_cache(maxsize=4096)
def clean(grapheme: str) -> str:
    """The plain form of one grapheme: ’ is ', ③ is 3, ﬁ is fi, ５ is 5."""
    if grapheme.isascii():
        return grapheme
    text = _SELECTORS.sub("", grapheme).translate(_PLAIN)
    if not _NEEDS_JOINERS.match(text):
        text = _JOINERS.sub("", text)
    if not text or text[0] in _KEPT:
        return text
    if "ำ" in text or "ຳ" in text:
        return unicodedata.normalize("NFC", text)
    first = text[0]
    if unicodedata.category(first) == "Sk":  # a spacing accent, which NFKC turns into a space and a loose mark
        return text
    if unicodedata.category(first) == "No" and not unicodedata.decomposition(first).startswith("<sub>"):
        value = unicodedata.numeric(first)
        # The spaces keep 1½ from becoming 11/2, and ①② from becoming 12.
        return f" {int(value)} " if value.is_integer() else " " + unicodedata.normalize("NFKC", text).translate(_PLAIN)
    if "Ⅰ" <= first <= "Ⅻ" or "ⅰ" <= first <= "ⅻ":
        return f" {int(unicodedata.numeric(first))} "
    if text in "㎡㎢㎠㎟㎥㎤":  # NFKC would lower the exponent
        plain = unicodedata.normalize("NFKC", text)
        return plain[:-1] + "²³"[plain[-1] == "3"]
    text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    if unicodedata.decomposition(first).startswith("<"):
        text = text.translate(_LONE_JAMO)
    return "".join(str(unicodedata.decimal(char)) if char.isdecimal() else char for char in text)


def clean_text(text: str) -> str:
    return "".join(map(clean, graphemes("".join(char for char in text if char not in INVISIBLE))))


@lru_cache(maxsize=4096)
def is_speakable(char: str) -> bool:
    """Letters of any script, digits, and the punctuation that shapes speech."""
    return bool(_SPEAKABLE.match(char))
