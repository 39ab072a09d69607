"""Stopping while requests are under way."""

import asyncio
import socket
import time
from types import FrameType

import uvicorn

GRACE_SECONDS = 3


class Server(uvicorn.Server):
    """Hangs up on clients that outstay the grace, so that their work ends as it does when they leave.

    uvicorn would cancel their tasks instead, and log a traceback for each.
    """

    _impatient = False

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        if self.force_exit and not self._impatient:  # a second Ctrl-C ends the grace, and a third all waiting
            self._impatient = True
            self.force_exit = False

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        hanging_up = asyncio.create_task(self._hang_up())
        try:
            await super().shutdown(sockets)
        finally:
            hanging_up.cancel()

    async def _hang_up(self) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < deadline and not self._impatient:
            await asyncio.sleep(0.05)
        for connection in list(self.server_state.connections):
            connection.transport.abort()
