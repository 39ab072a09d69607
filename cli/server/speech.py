"""`POST /v1/audio/speech`."""

import asyncio
import base64
import threading
from collections.abc import AsyncGenerator, Iterable, Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

import mlx_engines
from mlx_engines.cli.server.errors import ApiError
from mlx_engines.cli.server.responses import EVENTS, WorkResponse, event
from mlx_engines.cli.server.service import Served, Service

PCM_RATE = 24_000
OPENAI_VOICES = "alloy ash ballad cedar coral echo fable marin nova onyx sage shimmer verse"
_MEDIA_TYPES = {"mp3": "audio/mpeg", "opus": "audio/ogg", "flac": "audio/flac", "wav": "audio/wav", "pcm": "audio/pcm"}
# Of the options that every engine has, those that name no file.
_COMMON_OPTIONS = ("code_blocks", "normalize", "prephonemized", "pause", "join_sentences")


class VoiceId(BaseModel):
    id: str


class Delivery(BaseModel):
    """How to speak. `language`, `seed` and `options` are ours; the rest is OpenAI's."""

    model: str = "tts-1"
    voice: str | VoiceId | None = None
    speed: float | None = None
    instructions: str | None = None
    language: str | None = Field(default=None, max_length=35)
    seed: int | None = None
    options: dict[str, bool | int | float | str] = {}

    def arguments(self, service: Service, served: Served, cancel: threading.Event) -> dict[str, Any]:
        # A clip is given by its path, and a request never names one.
        known = [*(option.name for option in served.engine.options if not option.is_clip), *_COMMON_OPTIONS]
        for name in self.options:
            if name not in known:
                raise ApiError(400, f"unknown option {name!r:.60}; choose from {', '.join(known)}", param="options")
        voice = self.voice.id if isinstance(self.voice, VoiceId) else self.voice
        if voice in OPENAI_VOICES.split() and voice not in [name.casefold() for name in voices_of(served)]:
            voice = None
        given = {
            "voice": voice,
            "speed": None if self.speed == 1 else self.speed,  # clients send the default unasked
            "instruct": self.instructions or None,
            "language": self.language,
            "seed": self.seed,
            "cancel": cancel,
            "transcriber": service.transcribe_clip,
        }
        return self.options | {name: value for name, value in given.items() if value is not None}


class SpeechRequest(Delivery):
    input: str
    response_format: str = "mp3"
    stream_format: Literal["audio", "sse"] = "audio"


def voices_of(served: Served) -> list[str]:
    return [*served.voices, *(voice.name for voice in (mlx_engines.list_voices() if served.engine.clones else ()))]


def too_long(service: Service) -> ApiError:
    message = f"the text is over {service.limits.max_chars} characters; send it in parts"
    return ApiError(413, message, param="input", code="string_above_max_length")


def speak(service: Service, request: SpeechRequest) -> WorkResponse:
    served, format, as_events = service.find(request.model), request.response_format, request.stream_format == "sse"
    if len(request.input) > service.limits.max_chars:
        raise too_long(service)
    if format not in _MEDIA_TYPES:
        message = f"the format {format!r:.20} cannot be written; choose from {', '.join(_MEDIA_TYPES)}"
        raise ApiError(400, message, param="response_format")

    async def pieces() -> AsyncGenerator[bytes, None]:
        async with service.turn() as over, service.model(served) as tts:
            options = request.arguments(service, served, over)
            options["batch_size"] = service.batch_size(tts, request.seed)
            options["sample_rate"] = PCM_RATE if format == "pcm" else None
            encoded = encode(await asyncio.to_thread(tts.stream, request.input, **options), format)
            while piece := await asyncio.to_thread(lambda: next(encoded, b"")):
                yield event(type="speech.audio.delta", audio=base64.b64encode(piece).decode()) if as_events else piece
        if as_events:
            yield event(type="speech.audio.done", usage={"input_tokens": 0, "output_tokens": 0, "total_tokens": 0})

    return WorkResponse(pieces(), EVENTS if as_events else _MEDIA_TYPES[format], service.limits.stall_seconds)


class _Pipe:
    """Takes bytes and cannot seek, so that a format's header is written once."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> None:
        self._pieces.append(bytes(data))

    def drain(self) -> Iterator[bytes]:
        pieces, self._pieces = self._pieces, []
        if pieces:
            yield b"".join(pieces)


def encode(chunks: Iterable[mlx_engines.Audio], format: str) -> Iterator[bytes]:
    pipe = _Pipe()
    with mlx_engines.AudioWriter(pipe, format) as writer:  # type: ignore[arg-type]
        for chunk in chunks:
            writer.write(chunk)
            yield from pipe.drain()
    yield from pipe.drain()
