"""Which of a batch's jobs takes the next step of work. Use on the worker thread only.

A job that has joined the token loop needs no steps of its own: it gets a token whenever another row does. So a segment
that is started early is only prefilled, and its audio is decoded when its turn comes.
"""

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from typing import Any

import mlx.core as mx

from mlx_engines.contract.events import IN_TOKEN_LOOP, Barrier, Chunk, Event, Progress
from mlx_engines.contract.job import Job
from mlx_engines.generation.loop import TokenLoop
from mlx_engines.runtime import device

_WAITING = Progress("batch")


@dataclass(eq=False)
class Take:
    """A job in a batch, and what it has made that has not been collected."""

    job: Job
    live: bool  # somebody is listening, so it never waits for room in the batch
    urgent: bool  # it is to make a live stream's first chunk
    events: Generator[Event, None, None] | None = None  # None until it starts
    prefilling: bool = False
    is_barrier: bool = False
    ended: bool = False
    made: deque[Event] = field(default_factory=deque)
    error: Exception | None = None


class Batcher:
    def __init__(self, speak: Callable[[Job], Generator[Event, None, None]], on: mx.Device) -> None:
        self._speak, self._device = speak, on
        self._loop: TokenLoop[Any] = TokenLoop()
        self._takes: list[Take] = []  # oldest first

    def add(self, job: Job, *, live: bool, first: bool) -> Take:
        """An utterance adds its segments in order. Each must be released."""
        self._takes.append(Take(job, live, urgent=live and first))
        return self._takes[-1]

    def release(self, take: Take) -> None:
        self._takes.remove(take)
        if take.events is not None:
            take.events.close()

    def step(self, take: Take) -> Event | None:
        """Does one step of work, perhaps another job's. Gives this one's next event, or None at its end."""
        if not take.made and not take.ended:
            if take.events is None and (take.live or self._running() < take.job.request.batch_size):
                self._start(take)
            if (chosen := self._choose(take)) is not None:
                self._advance(chosen)
            else:  # the batch is full
                with device.running_on(self._device):
                    self._loop.advance()
        if take.made:
            return take.made.popleft()
        if take.error is not None:
            raise take.error
        return None if take.ended else _WAITING

    def _choose(self, asking: Take) -> Take | None:
        """First chunks go before all else, and prompts before tokens, so that no step has fewer rows than it could."""
        started = [take for take in self._takes if take.events is not None and not take.ended]
        wanted = [take for take in started if take is asking or not take.job.state.is_cancelled()]
        if urgent := [take for take in wanted if take.urgent]:
            return next((take for take in urgent if take.prefilling), asking if asking in urgent else urgent[0])
        if prefilling := [take for take in wanted if take.prefilling]:
            return prefilling[0]
        if (early := self._startable()) is not None:
            self._start(early)
            return early
        return asking if asking in started else None

    def _startable(self) -> Take | None:
        running = self._running()
        blocked: set[int] = set()
        for take in self._takes:
            state = take.job.state
            is_next = take.events is None and id(state) not in blocked and not state.is_cancelled()
            if is_next and running < take.job.request.batch_size and self._has_memory():
                return take
            if take.events is None or take.is_barrier or take.error is not None:
                blocked.add(id(state))
        return None

    def _running(self) -> int:
        return len(self._loop.rows) + sum(take.prefilling and not take.job.state.is_cancelled() for take in self._takes)

    def _has_memory(self) -> bool:
        # Twice, since the cache is copied whenever a row joins or leaves.
        return 2 * self._loop.bytes_with_another_row() <= device.free_memory()

    def _start(self, take: Take) -> None:
        """A job that is needed now and does not fit runs alone, as it would without batching."""
        take.events = self._speak(replace(take.job, loop=self._loop if self._has_memory() else None))
        take.prefilling = True

    def _advance(self, take: Take) -> None:
        assert take.events is not None
        try:
            event = next(take.events, None)
        except Exception as error:  # it is raised when the job's turn comes
            event, take.error = None, error
        take.ended = event is None
        take.is_barrier |= isinstance(event, Barrier)
        take.prefilling &= isinstance(event, Barrier | Progress) and event != IN_TOKEN_LOOP
        take.urgent &= not (isinstance(event, Chunk) and len(event.samples) > 0)
        if event is not None and not isinstance(event, Barrier | Progress):
            take.made.append(event)
