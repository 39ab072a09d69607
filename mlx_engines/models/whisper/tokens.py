"""What Whisper's tokens mean."""

import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

RATE = 16_000
WINDOW = 30 * RATE
TICK = RATE // 50  # samples from one timestamp to the next

# The Whisper paper's: what to try in turn, and how to tell a failed reading and silence.
TEMPERATURES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
MAX_COMPRESSION, MIN_LOG_PROBABILITY, MAX_NO_SPEECH = 2.4, -1.0, 0.6

# A phrase that fills this many tokens, this many times over with no timestamp between, is the decoder stuck.
_LOOP_TOKENS, _LOOP_REPEATS = 48, 6
_REPEATS_KEPT = 2


@dataclass(frozen=True, kw_only=True)
class Task:
    """How to read a window."""

    prompt: tuple[int, ...] = ()
    translates: bool = False
    temperatures: tuple[float, ...] = (0.0,)
    is_timed: bool = False  # whether to find `Reading.ends`


@dataclass
class Reading:
    """What the decoder made of one window."""

    language: str
    tokens: list[int] = field(default_factory=list)
    log_probability: float = 0.0
    no_speech: float = 0.0
    complete: bool = False  # it ended by itself, neither in a loop nor at the length limit
    temperature: float = 0.0
    is_repetitive: bool = False
    ends: list[int] = field(default_factory=list)  # of each token, in ticks

    @property
    def mean_log_probability(self) -> float:
        return self.log_probability / (len(self.tokens) + 1)

    @property
    def is_speech(self) -> bool:
        return self.no_speech <= MAX_NO_SPEECH or self.mean_log_probability > MIN_LOG_PROBABILITY

    @property
    def has_failed(self) -> bool:
        """Whether the next temperature is worth trying."""
        return self.is_speech and (self.is_repetitive or self.mean_log_probability < MIN_LOG_PROBABILITY)


def compression_ratio(text: str) -> float:
    return len(text.encode()) / len(zlib.compress(text.encode()))


class Span(NamedTuple):
    start: int  # samples into the window
    end: int | None  # None where the window or the decoder ended first
    words: list[int]
    place: int  # of its opening timestamp among the tokens


def spans(tokens: list[int], first_timestamp: int) -> list[Span]:
    found: list[Span] = []
    for place, token in enumerate(tokens):
        if token < first_timestamp:
            found[-1].words.append(token)
        elif found and found[-1].end is None:
            found[-1] = found[-1]._replace(end=(token - first_timestamp) * TICK)
        else:
            found.append(Span((token - first_timestamp) * TICK, None, [], place))
    return found


def loop_at_end(tokens: list[int]) -> int:
    """How many tokens to drop from the end because they go round in a loop; 0 if they do not."""
    for period in range(1, len(tokens) // _LOOP_REPEATS + 1):
        repeats = max(_LOOP_REPEATS, -(-_LOOP_TOKENS // period))
        if tokens[-1] == tokens[-1 - period] and tokens[-period * repeats :] == tokens[-period:] * repeats:
            return period * (repeats - _REPEATS_KEPT)
    return 0
