"""Times of day and durations."""

from functools import partial

from mlx_engines.g2p.text.spelling.patterns import END, NUMBER_START, START, after_match, before_match, follows, is_near
from mlx_engines.g2p.text.spelling.rules import DIGIT, TAKEN, Match, Rule, compiled
from mlx_engines.g2p.text.spelling.speller import Speller

HAS_COLON = r"\d[:：]\d"
_AFTER_CLOCK = r" ?(?:Z|UTC|GMT|[A-Z]{1,3}[SD]T|CET|Uhr|बजे)\b"


def rules(speller: Speller) -> list[Rule]:
    return [
        Rule(
            rf"{START}{NUMBER_START}(?=\d+ ?[hm][a-z]* ?\d)(?:(?<h>\d{{1,3}}) ?h ?)?(?<m>\d\d?) ?m(?:in)?"
            rf"(?: ?(?<s>\d\d?) ?s(?:e[cgk])?)?(?<![\d ]){END}",
            lambda m: (
                speller.duration(int(m["h"] or 0), int(m["m"]), str(int(m["s"] or 0))) if m["h"] or m["s"] else None
            ),
            DIGIT,
            r"\d ?(?:h|m|min) ?\d",
        ),
        Rule(
            r"(?<=(?<![\d:])\d{1,3})[:：](?=[1-9]\d(?![\d:]))",
            lambda m: speller.words["ratio"] if _is_ratio(speller, m) else None,
            DIGIT,
            HAS_COLON,
        ),
        Rule(
            r"(?<![\d:：])(?<a>\d{1,3})[:：](?<b>[0-5]\d)(?:[:：](?<c>[0-5]\d))?(?<rest>\.\d{1,6}|,\d{1,3})?(?![:.]?\d)",
            partial(_duration, speller),
            DIGIT,
            HAS_COLON,
        ),
        Rule(
            rf"(?<![\d:])(?<h>[01]?\d|2[0-4])[:：](?<m>[0-5]\d)(?:[:：](?<s>[0-5]\d))?(?![:.]?\d){speller.after_time}",
            partial(clock, speller),
            DIGIT,
            HAS_COLON,
        ),
        Rule(r"(?<=\d)(?:[:：]| : )(?=\d)", speller.words["ratio"], DIGIT, "[:：]"),
    ]


def clock(speller: Speller, match: Match) -> str:
    return speller.time(int(match["h"]), int(match["m"] or 0), int(match.groupdict().get("s") or 0))


def _is_ratio(speller: Speller, match: Match) -> bool:
    return is_near(speller.cues.ratio, match) and not follows(speller.cues.clock, match, skip=r"\d+")


def _is_round_hour(match: Match) -> bool:
    return match["b"] in ("00", "30") and 6 <= int(match["a"]) <= 24


def _duration(speller: Speller, match: Match) -> str | None:
    first, rest = int(match["a"]), match["rest"] or ""
    is_clock = (
        follows(speller.cues.clock, match)
        or compiled(_AFTER_CLOCK).match(after_match(match))
        or before_match(match).rstrip(", ").endswith(TAKEN)  # a date
    )
    is_cued = not is_clock and is_near(speller.cues.duration, match)
    if match["c"]:
        if is_cued or rest or first > 24 or (len(match["a"]) == 1 and not is_clock and speller.pads_clock):
            return speller.duration(first, int(match["b"]), str(int(match["c"])) + rest)
    elif rest[:1] in (".", speller.decimal) or (is_cued and not rest and not _is_round_hour(match)):
        if not rest and is_near(r"marat[hoó]|flight|vuelo|Flug", match):
            return speller.duration(first, int(match["b"]), "0")
        return speller.duration(0, first, str(int(match["b"])) + rest)
    return None
