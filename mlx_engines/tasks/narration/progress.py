"""How far a narration is. Work is counted in letters and digits, which markup and wrapping do not change."""

import time
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    seconds: float  # of speech so far
    fraction: float | None  # None when the text's length is not known
    seconds_left: float | None  # of work


def weigh(fragments: Iterable[str]) -> int:
    return sum(sum(map(str.isalnum, fragment)) for fragment in fragments)


class Estimate:
    def __init__(self, total: int | None) -> None:
        self._total = total
        self._done = self._worked = 0
        self._last, self._spent = time.monotonic(), 0.0

    def advance(self, text: str, seconds: float, *, recalled: bool) -> Progress:
        weight = weigh([text])
        self._done += weight
        before, self._last = self._last, time.monotonic()
        if not recalled:  # that would say nothing about the pace
            self._worked += weight
            self._spent += self._last - before
        if not self._total:
            return Progress(seconds, None, None)
        left = max(0, self._total - self._done)
        pace = self._spent / self._worked if self._worked else None
        return Progress(seconds, 1 - left / self._total, None if pace is None else left * pace)
