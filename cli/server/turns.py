"""Whose chunk is made next."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field


@dataclass(eq=False)
class Ticket:
    """One request's claim on the turns."""

    is_first: bool = True  # it has had no audio yet
    called: asyncio.Event = field(default_factory=asyncio.Event)


class Turns:
    """A turn makes one chunk. Later chunks go round in order, and none is begun while a first chunk is wanted."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._waiting: list[Ticket] = []  # oldest first
        self._working: set[Ticket] = set()
        self._overtakings = 0

    @asynccontextmanager
    async def taken(self, ticket: Ticket) -> AsyncIterator[None]:
        try:
            await self._take(ticket)
            yield
        finally:
            self._give_up(ticket)

    @asynccontextmanager
    async def lent(self, ticket: Ticket) -> AsyncIterator[None]:
        """Within `taken`, for as long as the request waits for its client."""
        self._give_up(ticket)
        yield
        await self._take(ticket)

    async def _take(self, ticket: Ticket) -> None:
        ticket.called.clear()
        self._waiting.append(ticket)
        self._call()
        await ticket.called.wait()

    def _give_up(self, ticket: Ticket) -> None:
        if ticket in self._waiting:
            self._waiting.remove(ticket)
        self._working.discard(ticket)
        self._call()

    def _call(self) -> None:
        while len(self._working) < self._size and (ticket := self._next()):
            self._waiting.remove(ticket)
            self._working.add(ticket)
            ticket.called.set()

    def _next(self) -> Ticket | None:
        first = next((ticket for ticket in self._waiting if ticket.is_first), None)
        later = next((ticket for ticket in self._waiting if not ticket.is_first), None)
        # Half the turns are kept for first chunks, so that one begins at once and shares the engine with few others.
        has_room = sum(not ticket.is_first for ticket in self._working) < max(1, self._size // 2)
        outranked = first or any(ticket.is_first for ticket in self._working)
        # A steady flow of short requests must not stop the long ones.
        if later and has_room and (not outranked or self._overtakings >= self._size):
            self._overtakings = 0
            return later
        self._overtakings += bool(first and later)
        return first
