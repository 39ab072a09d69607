"""`POST /v1/audio/transcriptions` and `/v1/audio/translations`."""

import asyncio
import json
import math
import zlib
from collections.abc import Generator
from typing import Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, Field

import mlx_engines
from mlx_engines.cli.server.errors import ApiError
from mlx_engines.cli.server.responses import EVENTS, Pieces, WorkResponse, event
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
    keywords: list[str] = Field([], alias="keywords[]")
    languages: list[str] = Field([], alias="languages[]")

    def check(self) -> None:
        format = self.response_format
        if self.stream and format not in ("json", "text"):
            raise ApiError(400, f"{format} cannot be streamed; ask for json or text", param="response_format")
        if not 0 <= self.temperature <= 1:
            raise ApiError(400, f"temperature must be from 0 to 1, not {self.temperature}", param="temperature")
        if not {*self.granularities} <= {"word", "segment"}:
            raise ApiError(400, "timestamp_granularities are word and segment", param="timestamp_granularities")
        if "word" in self.granularities and format != "verbose_json":
            raise ApiError(
                400, f"{format} has no word timestamp_granularities; ask for verbose_json", param="response_format"
            )

    def options(self, task: str) -> dict[str, Any]:
        return {
            "task": task,
            # Among several languages, Whisper takes the one that it hears.
            "language": self.language or (self.languages[0] if len(self.languages) == 1 else None),
            "prompt": f"{', '.join(self.keywords)} {self.prompt}",
            "carry_prompt": bool(self.keywords),
            "temperature": self.temperature or None,  # at 0, OpenAI raises it for a reading that fails
            "word_timestamps": "word" in self.granularities,
        }


def transcribe(service: Service, request: TranscriptionRequest, task: str) -> WorkResponse:
    recognizer = service.recognizer
    if recognizer is None or not (request.model in ("whisper-1", recognizer.name) or request.model.startswith("gpt-")):
        way_out = f"choose {recognizer.name}" if recognizer else "start the server with --whisper"
        raise ApiError(
            404, f"the model {request.model!r:.80} is not served; {way_out}", param="model", code="model_not_found"
        )
    request.check()
    format, options = request.response_format, request.options(task)

    async def pieces() -> Pieces:
        with service.admitted() as over:
            limit, segments = service.limits.upload_seconds, list[Any]()
            stream = await asyncio.to_thread(
                recognizer.stream, request.file.file, max_seconds=limit, cancel=over, **options
            )
            text = ""
            while True:
                async with service.listening:
                    heard = await asyncio.to_thread(_next, stream)
                if isinstance(heard, float):
                    break
                segments.append(heard)
                if request.stream:
                    delta = (" " if text and heard.language not in ("zh", "ja", "yue") else "") + heard.text
                    text += delta
                    yield event(type="transcript.text.delta", delta=delta)
        if request.stream:
            yield event(type="transcript.text.done", text=text)
        else:
            language = segments[0].language if segments else options["language"]
            yield _render(mlx_engines.Transcript(tuple(segments), language, heard), request, task).encode()

    media_type = EVENTS if request.stream else "application/json" if format.endswith("json") else "text/plain"
    return WorkResponse(pieces(), media_type, service.limits.stall_seconds)


def _next(stream: Generator[Any, None, float]) -> Any:
    """A segment, or at the end the audio's seconds."""
    try:
        return next(stream)
    except StopIteration as end:
        return end.value


def _render(transcript: mlx_engines.Transcript, request: TranscriptionRequest, task: str) -> str:
    format = request.response_format
    usage = {"type": "duration", "seconds": math.ceil(transcript.duration)}
    if format == "json":
        return json.dumps({"text": transcript.text, "usage": usage})
    if format != "verbose_json":
        return f"{transcript.text}\n" if format == "text" else transcript.render(format)
    segments = [
        {
            "id": number,
            "seek": round(segment.start * 100),
            **{
                name: getattr(segment, name)
                for name in ("start", "end", "text", "tokens", "avg_logprob", "no_speech_prob", "temperature")
            },
            "compression_ratio": len(segment.text.encode()) / len(zlib.compress(segment.text.encode())),
        }
        for number, segment in enumerate(transcript.segments)
    ]
    language = "english" if task == "translate" else transcript.language or ""
    body: dict[str, Any] = {
        "task": task,
        "language": language,
        "duration": transcript.duration,
        "text": transcript.text,
    }
    if "word" in request.granularities:
        body["words"] = [{"word": word.text, "start": word.start, "end": word.end} for word in transcript.words]
    return json.dumps({**body, "segments": segments, "usage": usage})
