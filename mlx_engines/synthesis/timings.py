"""When each of a line's words is said: from the engine's `Alignment`, or else by aligning the text with Whisper."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
from rapidfuzz.distance import Levenshtein

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.words import Word, shifted
from mlx_engines.contract.events import Alignment, Event
from mlx_engines.synthesis.role import Role
from mlx_engines.synthesis.script import Line

Times = list[tuple[float, float]]
Aligner = Callable[[Audio, Sequence[str], str], Times]  # from a line's audio, its words as spoken, and their language


class LineTimer:
    """Gives each of a line's chunks the words that start in it, timed from the start of that chunk.

    A chunk is held back until those words have ended, which without an `Alignment` is known only at the line's end.
    """

    def __init__(self, line: Line, role: Role) -> None:
        self._line, self._role, self._rate = line, role, role.model.bundle.manifest.sample_rate
        self._words = role.spoken_words(line.words)
        self._ends: Sequence[int] | None = None
        self._ranges: list[range] | None = None
        self._given = 0  # words
        self._released = 0  # samples

    def watching(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if isinstance(event, Alignment):
                self._ends = event.ends
            yield event

    def timed(self, chunks: Iterable[Audio], aligner: Aligner, is_cancelled: Callable[[], bool]) -> Iterator[Audio]:
        """`chunks` must come from the events that it is `watching`."""
        held: deque[Audio] = deque()
        rate = self._rate
        for chunk in chunks:
            held.append(chunk)
            rate, times = chunk.sample_rate, self._known_times()
            while held and not is_cancelled() and self._covers(times, (self._released + len(held[0].samples)) / rate):
                yield self._release(held.popleft(), times)
        if is_cancelled():
            return
        duration = (self._released + sum(len(chunk.samples) for chunk in held)) / rate
        if self._ends is None and held and self._words:
            whole = Audio(np.concatenate([chunk.samples for chunk in held]), rate)
            times = aligner(whole, [word.spoken for word in self._words], self._role.request.locale)
        else:
            times = self._known_times(duration)
        times = [(min(start, duration), min(end, duration)) for start, end in times]
        while held and not is_cancelled():
            yield self._release(held.popleft(), times, is_last=not held)

    def _covers(self, times: Times, seconds: float) -> bool:
        """Whether a chunk that ends then can go: its words are known, and any others have a later chunk to go with."""
        if not times:
            return not self._words
        start, end = times[-1]
        return end > seconds or (len(times) == len(self._words) and start < seconds)

    def _known_times(self, duration: float | None = None) -> Times:
        """Of the first words, as far as the engine has told. With a `duration`, of all."""
        if self._ends is None and duration is None:
            return []
        if self._ranges is None:
            alone = [self._role.encode(word.parts).ids for word in self._words]
            self._ranges = token_ranges(self._line.tokens.ids, alone, self._role.silent_ids)
        edges = [0.0, *(end / self._rate / self._role.request.stretch for end in self._ends or ())]
        if duration is not None:
            edges += [duration] * len(self._line.tokens.ids)
        return [(edges[own.start], edges[own.stop]) for own in self._ranges if own.stop < len(edges)]

    def _release(self, chunk: Audio, times: Times, *, is_last: bool = False) -> Audio:
        start, self._released = self._released / chunk.sample_rate, self._released + len(chunk.samples)
        words = []
        while self._given < len(times) and (is_last or times[self._given][0] < self._released / chunk.sample_rate):
            word = self._words[self._given]
            words.append(Word(word.source, *times[self._given], word.span))
            self._given += 1
        return replace(chunk, words=shifted(words, -start))


def token_ranges(ids: Sequence[int], words: Sequence[Sequence[int]], silent: frozenset[int]) -> list[range]:
    """Where each word lies among a line's ids, from its own ids when said alone. In context a few of them differ."""
    places = [place for place, token in enumerate(ids) if token not in silent]
    alone = [[token for token in word if token not in silent] for word in words]
    in_line: list[int] = []  # for each of the words' tokens, its index in `places`
    for edit in Levenshtein.opcodes([token for word in alone for token in word], [ids[place] for place in places]):
        count = edit.src_end - edit.src_start
        in_line += [edit.dest_start] * count if edit.tag == "delete" else range(edit.dest_start, edit.dest_end)[:count]
    in_line.append(len(places))
    ranges, first, end = [], 0, 0
    for boundary in accumulate(map(len, alone)):
        last = in_line[boundary]
        ranges.append(range(places[first], places[last - 1] + 1) if last > first else range(end, end))
        first, end = last, ranges[-1].stop
    return ranges
