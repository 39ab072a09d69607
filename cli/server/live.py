"""The WebSocket: text fragments in, 24 kHz PCM out, and a way to interrupt."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Literal

from starlette.websockets import WebSocket, WebSocketDisconnect

from mlx_engines.cli.server.errors import ApiError
from mlx_engines.cli.server.service import Service
from mlx_engines.cli.server.speech import PCM_RATE, Delivery, encode, too_long

_MAX_PENDING = 16


class Message(Delivery):
    type: Literal["start", "text", "end", "interrupt"]
    text: str = ""


@dataclass
class _Utterance:
    delivery: Delivery
    fragments: asyncio.Queue[str | ApiError | None] = field(default_factory=asyncio.Queue)
    length: int = 0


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
            self._add(message.text, ends=message.type == "end")

    def _add(self, text: str, *, ends: bool) -> None:
        if self._open is None:
            if self._pending.full():
                raise ApiError(429, f"{_MAX_PENDING} utterances are waiting already", code="rate_limit_exceeded")
            self._open = _Utterance(self._delivery)
            self._pending.put_nowait(self._open)
        utterance, limit = self._open, self._service.limits.max_chars
        if text and utterance.length <= limit:
            utterance.length += len(text)
            utterance.fragments.put_nowait(text if utterance.length <= limit else too_long(self._service))
        if ends:
            utterance.fragments.put_nowait(None)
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
        service, stall = self._service, self._service.limits.stall_seconds

        async def fragments() -> AsyncIterator[str]:
            while True:
                # Not `wait_for`: on Python 3.11 it swallows a cancellation that arrives along with a fragment.
                async with asyncio.timeout(stall):
                    fragment = await utterance.fragments.get()
                if fragment is None:
                    return
                if isinstance(fragment, ApiError):
                    raise fragment
                yield fragment

        served = service.find(utterance.delivery.model)
        async with service.turn() as over, service.model(served) as tts:
            options = utterance.delivery.arguments(service, served, over)
            options["batch_size"] = service.batch_size(tts, utterance.delivery.seed)
            chunks = await asyncio.to_thread(tts.astream, fragments(), sample_rate=PCM_RATE, **options)
            async with aclosing(chunks):
                async for chunk in chunks:
                    async with asyncio.timeout(stall):
                        await self._socket.send_bytes(b"".join(encode([chunk], "pcm")))

    async def _silence(self) -> None:
        self._speaker.cancel()
        await asyncio.gather(self._speaker, return_exceptions=True)

    async def _report(self, error: Exception) -> None:
        await self._socket.send_json({"type": "error", "error": ApiError.of(error).body()})
