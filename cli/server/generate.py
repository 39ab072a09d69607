"""`POST /generate`, with the fields and replies of s2.cpp's server."""

import io
import struct
import tempfile
from contextlib import aclosing
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.responses import JSONResponse, PlainTextResponse, Response

from mlx_engines.cli.server import encoding
from mlx_engines.cli.server.errors import ApiError
from mlx_engines.cli.server.responses import Pieces, WorkResponse
from mlx_engines.cli.server.service import Served, Service
from mlx_engines.cli.server.speaking import Chunks, Delivery, Speech, too_long

_PCM = ("pcm", "pcm16", "pcm_s16le", "s16le")
_PCM_BUFFER_MS = 3000
_FLOAT_WAV_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")


class Params(BaseModel, strict=True, allow_inf_nan=False):
    """The others tune s2.cpp's threads and decoding windows, and mean nothing here."""

    temperature: float | None = None
    top_p: float | None = None
    top_k: float | None = None
    max_frames: float | None = Field(default=None, validation_alias="max_new_tokens")
    voice: str | None = Field(default=None, validation_alias=AliasChoices("voice_id", "voice"))
    voice_dir: str = ""
    stream: bool = False
    chunked: bool = Field(default=False, validation_alias=AliasChoices("realtime", "chunked"))
    output_format: str = "wav"
    low_latency: bool = False
    stream_start_buffer_ms: float | None = None
    segment_sentences: bool = False
    sentence_pause_ms: float = 180

    def options(self, served: Served) -> dict[str, Any]:
        """Clients send these whatever the model is. s2.cpp, too, brings a value into range rather than refuse it."""
        options = {"pause": min(max(0, self.sentence_pause_ms / 1000), 10)} if self.segment_sentences else {}
        for option in served.engine.options:
            is_shared = option.name in ("temperature", "top_p", "top_k", "max_frames")
            if is_shared and (value := getattr(self, option.name)) is not None:
                options[option.name] = option.kind(min(max(option.low, value), option.high))
        return options


async def generate(service: Service, form: FormData) -> Response:
    if not isinstance(text := form.get("text"), str):
        return JSONResponse({"error": "the form has no text field"}, 400)
    try:
        params = Params.model_validate_json(_field(form, "params") or "{}")
    except ValidationError as error:
        return JSONResponse({"error": f"cannot read params: {ApiError.of(error)}"}, 400)
    try:
        if len(text) > service.limits.max_chars:
            raise too_long(service)
        served = next((own for own in service.served.values() if own.engine.name == "fish"), service.find("tts-1"))
        voice, clip = _voice(form, params), await _clip(form)
        delivery = Delivery(model=served.name, voice=None if clip else voice, options=params.options(served))
    except ApiError as error:
        return _refusal(error)
    return _reply(service, Speech(service, delivery, clip=clip).chunks(text), params, served.sample_rate)


def _field(form: FormData, *names: str) -> str:
    return next((value for name in names if isinstance(value := form.get(name), str)), "")


def _voice(form: FormData, params: Params) -> str | None:
    voice = _field(form, "voice", "voice_id", "voice_profile") if params.voice is None else params.voice
    if params.voice_dir or _field(form, "voice_dir") or "/" in voice or "\\" in voice:
        raise ApiError(
            400, "a request cannot name a path or a voice_dir; run `speech voices import`, and send the name"
        )
    return voice.removesuffix(".s2voice") or None


async def _clip(form: FormData) -> dict[str, Any]:
    names = ("reference", "reference_audio", "prompt_audio", "ref_audio")
    if any(_field(form, name) for name in names):
        raise ApiError(400, "the reference must be an uploaded file; with curl, write reference=@clip.wav")
    upload = next((value for name in names if isinstance(value := form.get(name), UploadFile)), None)
    if upload is None or not (data := await upload.read()):
        return {}
    if not (transcript := _field(form, "reference_text", "ref_text", "prompt_text")):
        raise ApiError(400, "a reference needs its transcript; send that as reference_text")
    return {"voice_sample": io.BytesIO(data), "voice_text": transcript}


def _reply(service: Service, chunks: Chunks, params: Params, rate: int) -> Response:
    streams = params.stream or params.segment_sentences  # without either, `chunked` and the format are not looked at
    format = "pcm" if streams and params.output_format.lower() in _PCM else "wav"
    headers = {"Content-Disposition": f'attachment; filename="generated_audio.{format}"'}
    if format == "pcm":
        headers |= {"X-Audio-Sample-Rate": str(rate), "X-Audio-Channels": "1", "X-Audio-Encoding": "pcm_s16le"}
    if not streams:
        pieces = _float_wav(chunks, rate)
    elif not params.chunked:
        pieces = encoding.whole(chunks, format)
    else:
        usual = _PCM_BUFFER_MS if format == "pcm" and not params.low_latency else 0
        milliseconds = usual if params.stream_start_buffer_ms is None else params.stream_start_buffer_ms
        pieces = _buffered(chunks, format, 2 * rate * milliseconds / 1000)
    media_type = f"audio/L16; rate={rate}; channels=1" if format == "pcm" else "audio/wav"
    return WorkResponse(pieces, media_type, service.limits.stall_seconds, headers, _refusal)


async def _float_wav(chunks: Chunks, rate: int) -> Pieces:
    """With the plain 44-byte header, which clients skip. libsndfile would add chunks to it."""
    with tempfile.TemporaryFile() as file:
        file.seek(_FLOAT_WAV_HEADER.size)
        async with aclosing(chunks):
            size = sum([file.write(chunk.samples.astype("<f4").tobytes()) async for chunk in chunks])
        mono_float32 = (16, 3, 1, rate, 4 * rate, 4, 32)
        file.seek(0)
        file.write(_FLOAT_WAV_HEADER.pack(b"RIFF", 36 + size, b"WAVE", b"fmt ", *mono_float32, b"data", size))
        async for piece in encoding.contents(file):
            yield piece


async def _buffered(chunks: Chunks, format: str, size: float) -> Pieces:
    """Nothing is sent until there are so many bytes, so that a player does not run dry at once."""
    held = bytearray()
    async with aclosing(encoding.streamed(chunks, format)) as pieces:
        async for piece in pieces:
            held += piece
            if len(held) >= size:
                yield bytes(held)
                held, size = bytearray(), 0
    yield bytes(held)


def _refusal(error: ApiError) -> Response:
    return PlainTextResponse(error.body()["message"], 503 if error.status == 429 else error.status)
