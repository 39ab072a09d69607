"""What Whisper's tokens mean."""

from dataclasses import dataclass, field
from typing import NamedTuple

RATE = 16_000
WINDOW = 30 * RATE
TICK = RATE // 50  # samples from one timestamp to the next

# A phrase that fills this many tokens, this many times over with no timestamp between, is the decoder stuck.
_LOOP_TOKENS, _LOOP_REPEATS = 48, 6
_REPEATS_KEPT = 2


@dataclass
class Reading:
    """What the decoder made of one window."""

    language: str
    tokens: list[int] = field(default_factory=list)
    log_probability: float = 0.0
    no_speech: float = 0.0
    complete: bool = False  # it ended by itself, neither in a loop nor at the length limit

    @property
    def is_speech(self) -> bool:
        """By the thresholds of the Whisper paper."""
        return self.no_speech <= 0.6 or self.log_probability / (len(self.tokens) + 1) > -1


class Span(NamedTuple):
    start: int  # samples into the window
    end: int | None  # None where the window or the decoder ended first
    words: list[int]


def spans(tokens: list[int], first_timestamp: int) -> list[Span]:
    found: list[Span] = []
    for token in tokens:
        if token < first_timestamp:
            found[-1].words.append(token)
        elif found and found[-1].end is None:
            found[-1] = found[-1]._replace(end=(token - first_timestamp) * TICK)
        else:
            found.append(Span((token - first_timestamp) * TICK, None, []))
    return found


def loop_at_end(tokens: list[int]) -> int:
    """How many tokens to drop from the end because they go round in a loop; 0 if they do not."""
    for period in range(1, len(tokens) // _LOOP_REPEATS + 1):
        repeats = max(_LOOP_REPEATS, -(-_LOOP_TOKENS // period))
        if tokens[-1] == tokens[-1 - period] and tokens[-period * repeats :] == tokens[-period:] * repeats:
            return period * (repeats - _REPEATS_KEPT)
    return 0
