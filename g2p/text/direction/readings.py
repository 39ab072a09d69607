"""Carries words that have a reading of their own through the stages that look for stops and markup."""

from itertools import groupby

from mlx_engines.g2p.text.direction.cues import Reading
from mlx_engines.g2p.text.located import Char, Located
from mlx_engines.g2p.text.normalize import Replacement
from mlx_engines.g2p.types import Span


class Readings:
    def __init__(self) -> None:
        self._waiting: dict[Span, tuple[Reading, int]] = {}  # each character's, and its place in it

    def stand_in(self, reading: Reading) -> list[Char]:
        """One word, of letters and digits only."""
        self._waiting |= {span: (reading, place) for place, span in enumerate(reading.written.spans)}
        return [(char if char.isalnum() else "x", span) for char, span in reading.written.chars()]

    def restore(self, sentence: Located) -> tuple[Located, list[Replacement]]:
        """The sentence as it was written, and its readings. One that was cut in two is said at its start."""
        if not self._waiting:
            return sentence, []
        found = [self._waiting.pop(span, None) for span in sentence.spans]
        text, given = "", []
        for _, run in groupby(found, lambda own: own and id(own[0])):
            first, *rest = run
            start, end = len(text), len(text) + 1 + len(rest)
            if first is None:
                text += sentence.text[start:end]
            else:
                reading, place = first
                text += reading.written.text[place : place + end - start]
                given.append((start, end, "" if place else reading.said))
        return Located(text, sentence.spans), given
