"""The WebSocket: text fragments in, 24 kHz PCM out, and a way to interrupt."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Literal

from starlette.websockets import WebSocket, WebSocketDisconnect

import mlx_engines
from mlx_engines.cli.server import encoding
from mlx_engines.cli.server.errors import ApiError
from mlx_engines.cli.server.service import Service
from mlx_engines.cli.server.speaking import PCM_RATE, Delivery, Fragment, Speech, too_long, words_of

_MAX_PENDING = 16


class Message(Delivery):
    type: Literal["start", "text", "flush", "end", "interrupt"]
    text: str = ""


@dataclass
class _Utterance:
    delivery: Delivery
    length: int = 0
    unread: deque[Fragment | ApiError | None] = field(default_factory=deque)
    arrived: asyncio.Event = field(default_factory=asyncio.Event)

    def put(self, item: Fragment | ApiError | None) -> None:
        self.unread.append(item)
        self.arrived.set()


class Conversation:
    """Utterances are spoken in order, and each ends with one message: `done`, `error` or a shared `interrupted`."""

    def __init__(self, socket: WebSocket, service: Service) -> None:
        self._socket, self._service = socket, service
        self._delivery = Delivery()
        self._open: _Utterance | None = None
        self._pending: asyncio.Queue[_Utterance] = asyncio.Queue(_MAX_PENDING)
        self._speaker = asyncio.create_task(self._speak_all())

    async def run(self) -> None:
        try:
            with suppress(WebSocketDisconnect):
                await self._socket.accept()
                while (frame := await self._socket.receive())["type"] != "websocket.disconnect":
                    try:
                        await self._handle(Message.model_validate_json(frame.get("text") or frame.get("bytes") or ""))
                    except (ValueError, ApiError) as error:
                        await self._report(error)
        finally:
            await self._silence()

    async def _handle(self, message: Message) -> None:
        if message.type == "start":
            self._service.find(message.model)
            self._delivery = message
        elif message.type == "interrupt":
            await self._silence()
            self._open, self._pending = None, asyncio.Queue(_MAX_PENDING)
            await self._socket.send_json({"type": "interrupted"})
            self._speaker = asyncio.create_task(self._speak_all())
        else:
            self._add(message)

    def _add(self, message: Message) -> None:
        if self._open is None:
            if self._pending.full():
                raise ApiError(429, f"{_MAX_PENDING} utterances are waiting already", code="rate_limit_exceeded")
            self._open = _Utterance(self._delivery)
            self._pending.put_nowait(self._open)
        utterance, limit = self._open, self._service.limits.max_chars
        if utterance.length <= limit:
            # An empty flush counts as a character, so that no utterance holds any number of them.
            utterance.length += len(message.text) or message.type == "flush"
            if utterance.length > limit:
                utterance.put(too_long(self._service))
            elif message.text:
                utterance.put(message.text)
            if message.type == "flush":
                utterance.put(mlx_engines.Flush())
        if message.type == "end":
            utterance.put(None)
            self._open = None

    async def _speak_all(self) -> None:
        while True:
            utterance = await self._pending.get()
            try:
                await self._speak(utterance)
                await self._socket.send_json({"type": "done"})
            except WebSocketDisconnect:
                return
            except TimeoutError:
                await self._report(ApiError(408, "the utterance stalled; keep reading, and send `end` after the text"))
            except Exception as error:
                await self._report(error)

    async def _speak(self, utterance: _Utterance) -> None:
        speech, stall = Speech(self._service, utterance.delivery, PCM_RATE), self._service.limits.stall_seconds

        async def fragments() -> AsyncIterator[Fragment]:
            while True:
                if not utterance.unread:
                    utterance.arrived.clear()
                    # Not `wait_for`: on Python 3.11 it swallows a cancellation that arrives along with a fragment.
                    async with speech.waiting(), asyncio.timeout(stall):
                        await utterance.arrived.wait()
                if (fragment := utterance.unread.popleft()) is None:
                    return
                if isinstance(fragment, ApiError):
                    raise fragment
                yield fragment
                if isinstance(fragment, mlx_engines.Flush):  # more is asked for, so all its audio has been sent
                    async with speech.waiting(), asyncio.timeout(stall):
                        await self._socket.send_json({"type": "flushed"})

        async with aclosing(speech.chunks(fragments())) as chunks:
            async for chunk in chunks:
                async with asyncio.timeout(stall):
                    if chunk.words:
                        await self._socket.send_json({"type": "words", "words": words_of(chunk)})
                    await self._socket.send_bytes(encoding.pcm(chunk))

    async def _silence(self) -> None:
        self._speaker.cancel()
        await asyncio.gather(self._speaker, return_exceptions=True)

    async def _report(self, error: Exception) -> None:
        await self._socket.send_json({"type": "error", "error": ApiError.of(error).body()})
