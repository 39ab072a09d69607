"""`POST /v1/audio/transcriptions`."""

import asyncio
import json
import zlib
from collections.abc import AsyncGenerator
from typing import Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, Field

from mlx_engines.cli.server.errors import ApiError
from mlx_engines.cli.server.responses import EVENTS, WorkResponse, event
from mlx_engines.cli.server.service import Service


class TranscriptionRequest(BaseModel):
    file: UploadFile
    model: str = "whisper-1"
    language: str = ""
    response_format: Literal["json", "text", "srt", "vtt", "verbose_json"] = "json"
    stream: bool = False
    prompt: str = ""
    temperature: float = 0
    granularities: list[str] = Field([], alias="timestamp_granularities[]")


def transcribe(service: Service, request: TranscriptionRequest) -> WorkResponse:
    recognizer = service.recognizer
    if recognizer is None or not (request.model in ("whisper-1", recognizer.name) or request.model.startswith("gpt-")):
        way_out = f"choose {recognizer.name}" if recognizer else "start the server with --whisper"
        raise ApiError(
            404, f"the model {request.model!r:.80} is not served; {way_out}", param="model", code="model_not_found"
        )
    unhonoured = {
        "prompt": request.prompt,
        "temperature": request.temperature,
        "timestamp_granularities": set(request.granularities) - {"segment"},
    }
    for name, given in unhonoured.items():
        if given:
            raise ApiError(
                400, f"decoding here is greedy, unprompted and timed by segment; leave {name} out", param=name
            )
    format = request.response_format
    if request.stream and format not in ("json", "text"):
        raise ApiError(400, f"{format} cannot be streamed; ask for json or text", param="response_format")

    async def pieces() -> AsyncGenerator[bytes, None]:
        async with service.turn() as over:
            options: dict[str, Any] = {
                "language": request.language or None,
                "max_seconds": service.limits.upload_seconds,
                "cancel": over,
                "temperature": 0,
            }
            if not request.stream:
                transcript = await asyncio.to_thread(recognizer.transcribe, request.file.file, **options)
                yield _render(transcript, format).encode()
                return
            segments, text = recognizer.stream(request.file.file, **options), ""
            while segment := await asyncio.to_thread(lambda: next(segments, None)):
                delta = (" " if text and segment.language not in ("zh", "ja", "yue") else "") + segment.text
                text += delta
                yield event(type="transcript.text.delta", delta=delta)
            yield event(type="transcript.text.done", text=text)

    media_type = EVENTS if request.stream else "application/json" if format.endswith("json") else "text/plain"
    return WorkResponse(pieces(), media_type, service.limits.stall_seconds)


def _render(transcript: Any, format: str) -> str:
    if format == "json":
        return json.dumps({"text": transcript.text})
    if format != "verbose_json":
        return f"{transcript.text}\n" if format == "text" else str(transcript.render(format))
    segments = [
        {
            "id": number,
            "seek": round(segment.start * 100),
            **{
                name: getattr(segment, name)
                for name in ("start", "end", "text", "tokens", "avg_logprob", "no_speech_prob")
            },
            "temperature": 0.0,
            "compression_ratio": len(segment.text.encode()) / len(zlib.compress(segment.text.encode())),
        }
        for number, segment in enumerate(transcript.segments)
    ]
    about = {"task": "transcribe", "language": transcript.language or "", "duration": transcript.duration}
    return json.dumps({**about, "text": transcript.text, "segments": segments})
