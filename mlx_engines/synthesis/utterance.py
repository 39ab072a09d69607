"""One text being spoken: its lines, the pauses between them, and their sound."""

import hashlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mlx_engines.audio.clip import Audio
from mlx_engines.audio.reader import resample_blocks
from mlx_engines.audio.timeline import Timeline
from mlx_engines.contract.events import Chunk, Event
from mlx_engines.contract.job import Job, Request, UtteranceState, Voice
from mlx_engines.runtime import worker
from mlx_engines.synthesis.role import Model, Role, SpokenWord, naming_member
from mlx_engines.synthesis.script import Line, Script
from mlx_engines.synthesis.text_input import Text
from mlx_engines.synthesis.voices.conditioning import Conditioner

if TYPE_CHECKING:
    from mlx_engines.synthesis.batcher import Batcher, Take
    from mlx_engines.synthesis.speaker import Speaker
    from mlx_engines.synthesis.timings import Aligner


@dataclass(frozen=True)
class Utterance:
    speaker: "Speaker"
    conditioner: Conditioner
    batcher: "Batcher"
    role: Role
    request: Request
    voice: Voice
    state: UtteranceState
    script: Script
    aligner: "Aligner"
    live: bool  # somebody is waiting to listen
    batchers: dict[Model, "Batcher"] = field(default_factory=dict)  # for a cast's other models

    @property
    def sample_rate(self) -> int:
        return self.request.sample_rate or self.speaker.bundle.manifest.sample_rate

    def role_of(self, line: Line) -> "Utterance":
        """The model, voice and request that speak a line."""
        role = self.script.casting.role(line.delivery)
        return self if role is self.role else self._playing(role)

    def state_of(self, line: Line) -> UtteranceState:
        return self.role_of(line).state

    def spoken_words(self, line: Line) -> list[SpokenWord]:
        return self.script.spoken_words(line)

    def resident(self) -> AbstractContextManager[None]:
        return self.speaker.resident()

    def manner(self, line: Line | None = None) -> dict[str, Any]:
        """All that decides a line's sound but for its tokens, its place and the text's seed, in JSON's types."""
        return dict((self if line is None else self.role_of(line))._manner)

    @cached_property
    def _manner(self) -> dict[str, Any]:
        request, voice = self.request, self.voice
        return {
            "model": hashlib.sha256(self.speaker.bundle.manifest.to_json()).hexdigest(),
            "voice": voice.key or [list(share) for share in voice.blend] or voice.speaker,
            "language": request.language,
            "sample rate": self.sample_rate,
            "engine option": {name: _recorded(value) for name, value in request.options.items()},
            "speed": None if request.stretch == 1 else request.stretch,
            "role": self.role.name,
            **({} if self.role.seed is None else {"role seed": self.role.seed}),
        }

    @cached_property
    def _others(self) -> dict[Role, "Utterance"]:
        return {}

    @cached_property
    def _states(self) -> dict[tuple[str | None, str], UtteranceState]:
        """One for each name and language, so that an invented voice stays the same at any rate."""
        return {(None, self.request.language): self.state}

    def _playing(self, role: Role) -> "Utterance":
        if role not in self._others:
            speaker, conditioner, batcher = self.speaker, self.conditioner, self.batcher
            if role.model.load:
                speaker, conditioner = role.model.load()._model, role.model.load()._conditioner
                batcher = self.batchers.setdefault(role.model, speaker.new_batcher())
            request = replace(
                role.request,
                seed=self.request.seed if role.seed is None else role.seed,
                sample_rate=self.sample_rate,
                batch_size=1 if role.model.spec.runs_packages else self.request.batch_size,
            )
            self._others[role] = replace(
                self,
                speaker=speaker,
                conditioner=conditioner,
                batcher=batcher,
                role=role,
                request=request,
                # Kept here, since a cast may have more voices than the model's cache holds.
                voice=conditioner.complete(role.voice) if role.voice.references else role.voice,
                state=self._states.setdefault((role.name, request.language), UtteranceState(self.state.cancel)),
            )
        return self._others[role]

    def _gather_cast(self) -> None:
        """Loads every member, so that none fails or stalls after the speech has begun."""
        for name, member in self.script.casting.members.items():
            if member not in self._others and not self.state.is_cancelled():
                with naming_member(name):
                    self._playing(member)

    def read_aloud(self, text: Text) -> Generator[Audio, None, None]:
        with self.speaker.resident():
            for lines in self.arrivals(text):
                yield from self.speak(lines)
                if self.state.is_cancelled():
                    return

    def arrivals(self, text: Text) -> Iterator[Iterator[Line]]:
        """The text's lines, in runs. Reading ahead within one never keeps a listener waiting for more text."""
        if isinstance(text, str) or not self.live:
            yield self.script.read(text)
        else:
            yield from map(self.script.feed, text)
            yield self.script.finish()

    def speak(self, lines: Iterable[Line]) -> Generator[Audio, None, None]:
        with closing(self.turns(lines)) as turns:
            for line, events in turns:
                if (silence := self.pause(line)).duration:
                    yield silence
                yield from self.sound(line, events)

    def turns(self, lines: Iterable[Line]) -> Generator[tuple[Line, Iterator[Event]], None, None]:
        """Each line with its events. In a batch, the lines after it are on their way meanwhile."""
        size, unread = self.request.batch_size, iter(lines)
        # Lines that have ended keep no place in the batch, so more are read than it has room for.
        most = 2 * size if size > 1 else 1
        ahead: deque[tuple[Line, Take | None]] = deque()
        faults: list[Exception] = []

        def read_on() -> bool:
            if len(ahead) == most or faults or self.state.is_cancelled():
                return False
            try:
                if (line := next(unread, None)) is not None:
                    self._gather_cast()
                    ahead.append((line, self.role_of(line)._add(line) if line.tokens.ids else None))
            except Exception as error:  # the lines before it are still spoken
                faults.append(error)
                return False
            return line is not None

        try:
            while (ahead or read_on()) and not self.state.is_cancelled():
                # For a listener, one more line after each chunk: no chunk then waits for many prompts.
                while not self.live and read_on():
                    pass
                line, take = ahead[0]
                yield line, self._events(line, take, after_chunk=read_on)
                self._release(*ahead.popleft())
            if faults and not self.state.is_cancelled():
                raise faults.pop()
        finally:
            for line, take in ahead:
                self._release(line, take)

    def say_again(self, line: Line, attempt: int) -> Audio:
        """Another take of the line whose turn it is."""
        self.state_of(line).forget(line.tokens)
        take = self.role_of(line)._add(line, attempt)
        try:
            return self.joined(self.sound(line, self._events(line, take)))
        finally:
            self._release(line, take)

    def pause(self, line: Line) -> Audio:
        """The silence before a line."""
        length = round(line.silence(self.request.pause) * self.sample_rate)
        return Audio(np.zeros(length, np.float32), self.sample_rate)

    def job(self, line: Line, attempt: int = 0) -> Job:
        """A line's sound depends on the seed, its place and the attempt, and on what the engine has remembered."""
        voice = self.voice
        if voice.references and not voice.conditioning:
            voice = self.conditioner.complete(voice)
        key = worker.run(lambda: self.speaker.random_key((line.index, attempt, self.request.seed)))
        request = self.request
        if "emotion_text" in request.options:
            from mlx_engines.synthesis.emotion import with_described_emotion

            request = with_described_emotion(request, self.speaker.device.type.name)
        return Job(line.tokens, request, voice, self.state, key)

    def sound(self, line: Line, events: Iterable[Event]) -> Iterator[Audio]:
        """A line's chunks, at the rate that was asked for. Their words are timed from the start of each."""
        own = self.role_of(line)
        if not self.request.timings:
            return own._resampled(events)
        from mlx_engines.synthesis.timings import LineTimer

        timer = LineTimer(line, own.role)
        return timer.timed(own._resampled(timer.watching(events)), self.aligner, self.state.is_cancelled)

    def joined(self, chunks: Iterable[Audio]) -> Audio:
        placed = list(map(Timeline().place, chunks))
        samples = np.concatenate([np.zeros(0, np.float32), *(chunk.samples for chunk in placed)])
        return Audio(samples, self.sample_rate, tuple(word for chunk in placed for word in chunk.words))

    def _resampled(self, events: Iterable[Event]) -> Iterator[Audio]:
        rate = self.speaker.bundle.manifest.sample_rate
        spoken: Iterator[Audio] = (Audio(event.samples, rate) for event in events if isinstance(event, Chunk))
        if self.request.stretch != 1:
            from mlx_engines.audio.stretch import stretch_blocks  # FFmpeg is slow to load

            spoken = stretch_blocks(spoken, self.request.stretch)
        return (chunk for chunk in resample_blocks(spoken, self.sample_rate) if chunk.duration)

    def _add(self, line: Line, attempt: int = 0) -> "Take":
        job = self.job(line, attempt)
        return worker.run(lambda: self.batcher.add(job, live=self.live, first=line.index == 0))

    def _release(self, line: Line, take: "Take | None") -> None:
        if take is not None:
            worker.submit(partial(self.role_of(line).batcher.release, take))

    def _events(
        self, line: Line, take: "Take | None", after_chunk: Callable[[], object] = lambda: None
    ) -> Iterator[Event]:
        while take is not None and not self.state.is_cancelled():
            event = worker.run(partial(self.role_of(line).batcher.step, take))
            if event is None or self.state.is_cancelled():
                return
            yield event
            if isinstance(event, Chunk):
                after_chunk()


def _recorded(value: Any) -> Any:
    return hashlib.sha256(value.samples.tobytes()).hexdigest() if isinstance(value, Audio) else value
