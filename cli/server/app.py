"""The routes."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import FastAPI, Form, Request, Response, WebSocket
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

import mlx_engines
from mlx_engines.cli.server import generate, speech, transcription, voices
from mlx_engines.cli.server.errors import ApiError
from mlx_engines.cli.server.guard import LOCAL_PAGE, VOICES, Guard
from mlx_engines.cli.server.live import Conversation
from mlx_engines.cli.server.service import Service


def create_app(service: Service, api_key: str | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # A thread for each request, and one for what each leaves behind when its client goes. They start when needed.
        threads = 2 * (service.limits.max_active + service.limits.max_queue) + 1
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(threads))
        yield

    app = FastAPI(title="mlx-engines", lifespan=lifespan, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, api_key=api_key, limits=service.limits, policy=service.policy)
    # Outside the guard: a preflight carries no key, and a page may read why it was refused. It lets no request past.
    app.add_middleware(
        CORSMiddleware,
        allow_origins=service.policy.origins,
        allow_origin_regex=LOCAL_PAGE,
        allow_methods=("GET", "POST", "DELETE"),
        allow_headers=("*",),
        expose_headers=("*",),
    )

    async def refuse(_: Request, error: Exception) -> Response:
        return ApiError.of(error).response()

    for kind in (ApiError, mlx_engines.SpeechError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, refuse)

    def describe(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": 0, "owned_by": "mlx-engines"}

    whisper = [service.recognizer.name] if service.recognizer else []

    @app.get("/health")
    @app.head("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok"}

    @app.get("/v1/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [describe(name) for name in (*service.served, *whisper)]}

    @app.get("/v1/models/{name}")
    async def model(name: str) -> dict[str, Any]:
        return describe(whisper[0] if whisper and name in ("whisper-1", *whisper) else service.find(name).name)

    @app.get("/v1/audio/models")
    async def speaking_models() -> dict[str, Any]:
        listed = [describe(name) | {"name": name} for name in service.served]
        return {"object": "list", "data": listed, "models": listed}  # Open WebUI reads `models`

    @app.get(VOICES)
    def list_voices(model: str = "tts-1") -> dict[str, Any]:
        return voices.listing(service, model)

    @app.post(VOICES)
    async def add_voice(voice: Annotated[voices.NewVoice, Form()]) -> dict[str, Any]:
        with service.admitted():
            return await asyncio.to_thread(voices.add, voice)

    @app.delete(VOICES + "/{name}")
    def remove_voice(name: str) -> dict[str, Any]:
        return voices.remove(service, name)

    @app.post("/v1/audio/speech")
    async def speak(request: speech.SpeechRequest) -> Response:
        return speech.speak(service, request)

    @app.post("/v1/audio/transcriptions")
    async def transcribe(request: Annotated[transcription.TranscriptionRequest, Form()]) -> Response:
        return transcription.transcribe(service, request, "transcribe")

    @app.post("/v1/audio/translations")
    async def translate(request: Annotated[transcription.TranscriptionRequest, Form()]) -> Response:
        return transcription.transcribe(service, request, "translate")

    @app.post("/generate")
    async def generate_as_s2(request: Request) -> Response:
        async with request.form() as form:
            return await generate.generate(service, form)

    @app.websocket("/v1/audio/speech/live")
    async def live(socket: WebSocket) -> None:
        await Conversation(socket, service).run()

    return app
