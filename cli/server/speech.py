"""`POST /v1/audio/speech`."""

import base64
from contextlib import aclosing
from typing import Any, Literal

from mlx_engines.cli.server import encoding
from mlx_engines.cli.server.errors import ApiError
from mlx_engines.cli.server.responses import EVENTS, Pieces, WorkResponse, event
from mlx_engines.cli.server.service import Service
from mlx_engines.cli.server.speaking import PCM_RATE, Chunks, Delivery, Speech, too_long, words_of

_MEDIA_TYPES = {
    "mp3": "audio/mpeg",
    "opus": "audio/ogg",
    "aac": "audio/aac",
    "flac": "audio/flac",
    "wav": "audio/wav",
    "pcm": "audio/pcm",
}


class SpeechRequest(Delivery):
    input: str
    response_format: str = "mp3"
    stream_format: Literal["audio", "sse"] = "audio"
    stream: bool | None = None  # ours: false asks for a whole file


def speak(service: Service, request: SpeechRequest) -> WorkResponse:
    format, as_events = request.response_format, request.stream_format == "sse"
    speech = Speech(service, request, PCM_RATE if format == "pcm" else None)
    if len(request.input) > service.limits.max_chars:
        raise too_long(service)
    if format not in _MEDIA_TYPES:
        message = f"the format {format!r:.20} cannot be written; choose from {', '.join(_MEDIA_TYPES)}"
        raise ApiError(400, message, param="response_format")
    if request.timings and not as_events:
        raise ApiError(400, 'word times come with events; add "stream_format": "sse"', param="timings")
    chunks, stall = speech.chunks(request.input), service.limits.stall_seconds
    if as_events:
        return WorkResponse(_events(chunks, format, request.timings), EVENTS, stall)
    encode = encoding.whole if request.stream is False else encoding.streamed
    return WorkResponse(encode(chunks, format), _MEDIA_TYPES[format], stall)


async def _events(chunks: Chunks, format: str, timings: bool) -> Pieces:
    words: list[dict[str, Any]] = []  # of the chunks since the last event

    async def noted() -> Chunks:
        async with aclosing(chunks):
            async for chunk in chunks:
                words.extend(words_of(chunk))
                yield chunk

    async with aclosing(encoding.streamed(noted(), format)) as pieces:
        async for piece in pieces:
            if piece or words:
                audio = base64.b64encode(piece).decode()
                yield event(type="speech.audio.delta", audio=audio, **({"words": words} if timings else {}))
                words.clear()
    yield event(type="speech.audio.done", usage={"input_tokens": 0, "output_tokens": 0, "total_tokens": 0})
