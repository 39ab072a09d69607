"""Pieces of pattern that the rules share, and the text around a match."""

from mlx_engines.g2p.text.characters import UNSPACED
from mlx_engines.g2p.text.spelling.rules import TAKEN, Match, compiled

# A character that continues a word. Han and Hangul are written straight after a number or a Latin word.
LETTER = rf"(?:(?![{UNSPACED}\p{{Hangul}}])[\p{{L}}\p{{M}}])"
START = rf"(?<!{LETTER}|\d)"
END = rf"(?!{LETTER}|\d)"
NUMBER_START = r"(?<!\d[.,]?)"
NUMBER_END = r"(?![.,]?\d)"
# A dash is a sign only where it joins nothing: not in COVID-19, 3-5 or 3月-5月.
SIGN = rf"(?<!{LETTER}|[\d)%°{TAKEN}-]|\d\p{{L}}{{1,2}})[-−–+]"
YEAR = r"(?:1[1-9]|20)\d\d"

_CONTEXT = 48


def before_match(match: Match) -> str:
    return match.string[max(0, match.start() - _CONTEXT) : match.start()]


def after_match(match: Match) -> str:
    return match.string[match.end() : match.end() + _CONTEXT]


def follows(cues: str, match: Match, skip: str = "") -> bool:
    """Whether one of the words `cues`, in any case, comes straight before the match, or before `skip` and it."""
    return bool(cues and compiled(rf"(?ri)(?<!{LETTER})(?:{cues})[,:：]? ?{skip}$").search(before_match(match)))


def is_near(cues: str, match: Match) -> bool:
    """Whether a word that begins with one of `cues`, in any case, is within a few words of the match."""
    around = f"{before_match(match)} {after_match(match)[:24]}"
    return bool(cues and compiled(rf"(?i)(?<!{LETTER})(?:{cues})").search(around))
