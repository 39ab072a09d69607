"""Each cue's speech from its time, and faster if it would not end in time. No cue ever delays another."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.stretch import stretch
from mlx_engines.errors import InputError
from mlx_engines.notices import warn
from mlx_engines.options import Option
from mlx_engines.synthesis.utterance import Utterance
from mlx_engines.tasks.documents.document import SubtitleCue
from mlx_engines.tasks.dubbing.track import Track
from mlx_engines.tasks.narration.reading import Step
from mlx_engines.tasks.narration.take import Take

DEFAULT_MAX_SPEED = 1.5
_MAX_SPEED = Option("max_speed", float, "how much faster a cue may be spoken", 1, 3)
_MAX_HOURS = 24  # a mistyped hour would otherwise fill the disk with silence
_AUDIBLE = 0.02  # of a line's peak
_LEAD, _TAIL = 0.02, 0.04  # seconds that are kept around the audible, for soft consonants


@dataclass(frozen=True)
class Overrun:
    """A cue whose speech goes on past its end or the next cue's start, even at the greatest speed."""

    number: int  # its place in the file, from 1
    start: float  # seconds
    seconds: float  # too long
    text: str


@dataclass(frozen=True)
class _Slot:
    """The time for the cues that start together, which are said one after another."""

    cues: tuple[SubtitleCue, ...]
    start: float
    end: float


class Dub:
    """For a text that has a block for each of the cues, which are in order."""

    def __init__(self, cues: Sequence[SubtitleCue], max_speed: float | None) -> None:
        self.overruns: list[Overrun] = []
        self._max_speed: float = DEFAULT_MAX_SPEED if max_speed is None else _MAX_SPEED.parse(max_speed)
        if late := [cue for cue in cues if cue.end > _MAX_HOURS * 3600]:
            raise InputError(f"cue {late[0].number} ends after the limit of {_MAX_HOURS} hours; mend its times")
        groups = [tuple(group) for _, group in groupby(cues, lambda cue: cue.start)]
        self._end = max(cue.end for cue in cues)
        self._slots = [
            _Slot(group, group[0].start, min(max(cue.end for cue in group), following))
            for group, following in zip(groups, [*(group[0].start for group in groups[1:]), self._end], strict=True)
        ]
        self._text_ends = list(accumulate(sum(len(cue.text) for cue in group) for group in groups[:-1]))

    def arrange(self, steps: Iterable[Step], utterance: Utterance) -> Iterator[Step]:
        """The track's blocks, and each line's take with its start."""
        rate = utterance.sample_rate
        track = Track(rate)
        takes = (step for step in steps if isinstance(step, Take))
        for index, said in groupby(takes, lambda take: bisect_right(self._text_ends, take.line.span[0])):
            slot = self._slots[index]
            yield from track.until(round(slot.start * rate))
            placed, parts, length = [], [], 0
            for silence, take in self._fitted(slot, said, utterance):
                placed.append(replace(take, start=slot.start + (length + silence) / rate))
                parts += [np.zeros(silence, np.float32), take.audio.samples]
                length += silence + len(take.audio.samples)
            track.add(np.concatenate(parts))
            yield from track.until(round(slot.end * rate))
            yield from placed
        if not utterance.state.is_cancelled():
            yield from track.until(max(track.end, round(self._end * rate)))

    def _fitted(self, slot: _Slot, said: Iterable[Take], utterance: Utterance) -> list[tuple[int, Take]]:
        """Each with the samples of silence before it."""
        takes = [replace(take, audio=_trimmed(take.audio)) for take in said]
        silences = [0, *(len(utterance.pause(take.line).samples) for take in takes[1:])]
        seconds = sum(take.audio.duration for take in takes) + sum(silences) / utterance.sample_rate
        room = slot.end - slot.start
        if seconds <= room:
            return list(zip(silences, takes, strict=True))
        speed = self._max_speed if seconds > room * self._max_speed else seconds / room
        if (excess := (seconds - _TAIL) / speed - room) > 0:
            self._report(slot, excess)
        return [
            (round(silence / speed), replace(take, audio=_faster(take.audio, speed)))
            for silence, take in zip(silences, takes, strict=True)
        ]

    def _report(self, slot: _Slot, excess: float) -> None:
        overrun = Overrun(slot.cues[0].number, slot.start, excess, " ".join(cue.text for cue in slot.cues))
        self.overruns.append(overrun)
        minutes, seconds = divmod(slot.start, 60)
        warn(
            f"cue {overrun.number} at {minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f} overruns by "
            f"{excess:.2f} s at {self._max_speed:g} times the speed: {overrun.text[:80]!r}"
        )


def _trimmed(audio: Audio) -> Audio:
    """Less the silence that a model puts around a line."""
    if not audio.duration:
        return audio
    level, rate = np.abs(audio.samples), audio.sample_rate
    first, last = np.flatnonzero(level >= _AUDIBLE * level.max())[[0, -1]]
    start = max(0, int(first) - round(_LEAD * rate))
    return _retimed(Audio(audio.samples[start : last + round(_TAIL * rate)], rate), audio, start / rate, 1)


def _faster(audio: Audio, speed: float) -> Audio:
    return audio if speed == 1 else _retimed(stretch(audio, speed), audio, 0, speed)


def _retimed(audio: Audio, before: Audio, cut: float, speed: float) -> Audio:
    def moved(time: float) -> float:
        return min(max(0, (time - cut) / speed), audio.duration)

    words = tuple(replace(word, start=moved(word.start), end=moved(word.end)) for word in before.words)
    return Audio(audio.samples, audio.sample_rate, words)
