"""Getting each line's sound: recalled from the journal or the kept segments, or else spoken, and perhaps checked."""

import hashlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, groupby
from typing import TYPE_CHECKING

from mlx_engines.audio.clip import Audio
from mlx_engines.contract.job import Example
from mlx_engines.synthesis.script import Line
from mlx_engines.synthesis.text_input import Text
from mlx_engines.synthesis.utterance import Utterance
from mlx_engines.tasks.narration.journal import Journal, packed, unpacked
from mlx_engines.tasks.narration.take import Take, recalled_take

if TYPE_CHECKING:
    from mlx_engines.tasks.narration.store import SegmentStore
    from mlx_engines.transcription.recognizer import Recognizer

# A line is told as itself, then its chunks as they come, and last its take. One that is only a pause has neither.
Step = Line | Audio | Take


def steps_of(take: Take) -> tuple[Step, ...]:
    return take.line, take.audio, take


@dataclass(frozen=True)
class Reading:
    """It has a journal or a store, never both."""

    utterance: Utterance
    journal: Journal | None
    store: "SegmentStore | None"
    recognizer: "Recognizer | None"

    def steps(self, text: Text) -> Generator[Step, None, None]:
        with self.utterance.resident():
            for lines in self.utterance.arrivals(text):
                if self.store:
                    yield from self._with_kept(lines, self.store)
                else:
                    yield from self._spoken((yield from self._replayed(lines)))
                if self._is_cancelled():
                    return

    def _replayed(self, lines: Iterator[Line]) -> Generator[Step, None, Iterator[Line]]:
        """The lines that the journal has. Returns the rest."""
        if self.journal is None:
            return lines
        for line in lines:
            if not line.tokens.ids:
                yield line
                continue
            recalled = None if self._is_cancelled() else self.journal.recall(self._journal_key(line))
            if recalled is None:
                return chain([line], lines)
            samples, notes = recalled
            examples = self.utterance.state_of(line).examples
            examples += [Example(line.tokens, unpacked(kept)) for kept in notes.get("kept", ())]
            yield from steps_of(recalled_take(self.utterance, line, samples, notes))
        return lines

    def _with_kept(self, lines: Iterator[Line], store: "SegmentStore") -> Iterator[Step]:
        """A batch stops at the next kept line, so that the way to a late change is never read ahead."""
        for is_kept, run in groupby(map(store.unplaced, lines), store.has):
            yield from (self._kept if is_kept else self._spoken)(run)
            if self._is_cancelled():
                return

    def _kept(self, lines: Iterable[Line]) -> Iterator[Step]:
        assert self.store
        for line in lines:
            if self._is_cancelled():
                return
            if (take := self.store.recall(line)) is None:
                yield from self._spoken([line])
            elif self.recognizer and take.notes.get("checker") != self.recognizer.name:
                yield line
                yield from self._finished(line, [take.audio], recalled=True)
            else:
                yield from steps_of(take)

    def _spoken(self, lines: Iterable[Line]) -> Iterator[Step]:
        with closing(self.utterance.turns(lines)) as turns:
            for line, events in turns:
                yield line
                if line.tokens.ids:
                    yield from self._finished(line, self.utterance.sound(line, events))

    def _finished(self, line: Line, sound: Iterable[Audio], *, recalled: bool = False) -> Iterator[Step]:
        utterance = self.utterance
        if self.recognizer:
            from mlx_engines.tasks.narration.checking import best_take

            audio, notes = best_take(utterance, line, first := utterance.joined(sound), self.recognizer)
            take = Take(line, audio, notes | {"checker": self.recognizer.name}, recalled and audio is first)
            yield audio
        else:
            chunks = []
            for chunk in sound:
                chunks.append(chunk)
                yield chunk
            take = Take(line, utterance.joined(chunks), {})
        if not self._is_cancelled():
            self._record(take)
            yield take

    def _record(self, take: Take) -> None:
        if self.store:
            self.store.record(take)
        elif self.journal:
            examples = self.utterance.state_of(take.line).examples
            kept = [packed(example.frames) for example in examples if example.tokens is take.line.tokens]
            notes = take.all_notes() | ({"kept": kept} if kept else {})
            self.journal.record(self._journal_key(take.line), take.audio.samples, notes)

    def _journal_key(self, line: Line) -> str:
        """The journal's settings have the usual manner."""
        fitted = [line.tokens.frames] if line.tokens.frames else []
        directed = [manner] if (manner := self.utterance.manner(line)) != self.utterance.manner() else []
        return hashlib.sha256(ascii((line.tokens.ids, line.source, *fitted, *directed)).encode()).hexdigest()[:16]

    def _is_cancelled(self) -> bool:
        return self.utterance.state.is_cancelled()
