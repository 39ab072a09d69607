"""A response whose work ends when its client goes."""

import asyncio
import json
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from mlx_engines.cli.server.errors import ApiError

EVENTS = "text/event-stream"


@dataclass(frozen=True)
class Length:
    """Of the whole body, in bytes. It may come before the first of them."""

    size: int


Pieces = AsyncGenerator[bytes | Length, None]


class WorkResponse(Response):
    """Headers wait for the first bytes, so that a failure before them is an ordinary error response."""

    def __init__(
        self,
        pieces: Pieces,
        media_type: str,
        stall_seconds: float,
        headers: Mapping[str, str] | None = None,
        refusal: Callable[[ApiError], Response] = ApiError.response,
    ) -> None:
        super().__init__(media_type=media_type, headers={"Cache-Control": "no-store", **(headers or {})})
        del self.headers["content-length"]
        self._pieces, self._stall_seconds, self._refusal = pieces, stall_seconds, refusal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def disconnected() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        tasks = [asyncio.create_task(self._send(scope, receive, send)), asyncio.create_task(disconnected())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _send(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def emit(piece: bytes, more: bool) -> None:
            async with asyncio.timeout(self._stall_seconds):
                await send({"type": "http.response.body", "body": piece, "more_body": more})

        async def next_bytes() -> bytes:
            async for piece in self._pieces:
                if isinstance(piece, Length):
                    self.headers["content-length"] = str(piece.size)
                elif piece:
                    return piece
            return b""

        async with aclosing(self._pieces):
            try:
                piece = await next_bytes()
            except Exception as error:
                await self._refusal(ApiError.of(error))(scope, receive, send)
                return
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            try:
                while piece:
                    await emit(piece, True)
                    piece = await next_bytes()
            except TimeoutError:
                return
            except Exception as error:
                failure = ApiError.of(error)
                if self.media_type == EVENTS:
                    await emit(event(type="error", error=failure.body()), False)
                return  # audio is left unterminated, so that the client cannot take it for whole
        await emit(b"", False)


def event(**fields: Any) -> bytes:
    return f"data: {json.dumps(fields)}\n\n".encode()
