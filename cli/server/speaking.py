"""From a request's fields to its chunks of audio, in turn with other requests. Every route that speaks comes here."""

import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

import mlx_engines
from mlx_engines.cli.server import voices
from mlx_engines.cli.server.errors import ApiError
from mlx_engines.cli.server.service import Served, Service
from mlx_engines.cli.server.turns import Ticket

PCM_RATE = 24_000
_SILENCE_SECONDS = 0.2
# Of the options that every engine has, those that name no file.
_COMMON_OPTIONS = ("code_blocks", "direction", "normalize", "prephonemized", "pause", "join_sentences")

Chunks = AsyncGenerator[mlx_engines.Audio, None]
Fragment = str | mlx_engines.Flush
Text = str | AsyncIterator[Fragment]


class VoiceId(BaseModel):
    id: str


class Delivery(BaseModel):
    """How to speak. Up to `instructions` it is OpenAI's, and the rest is ours."""

    model: str = "tts-1"
    voice: str | VoiceId | None = None
    speed: float | None = None
    instructions: str | None = None
    language: str | None = Field(default=None, max_length=35)
    seed: int | None = None
    options: dict[str, bool | int | float | str] = {}
    lexicon: dict[str, Annotated[str, Field(max_length=200)]] = {}
    timings: bool = False

    @property
    def voice_name(self) -> str | None:
        return self.voice.id if isinstance(self.voice, VoiceId) else self.voice


@dataclass
class Speech:
    service: Service
    delivery: Delivery
    sample_rate: int | None = None  # None for the model's own
    clip: dict[str, Any] = field(default_factory=dict)  # an uploaded `voice_sample`, with its `voice_text`

    def __post_init__(self) -> None:
        self.served: Served = self.service.find(self.delivery.model, self.delivery.voice_name)
        self._ticket = Ticket()

    def waiting(self) -> AbstractAsyncContextManager[None]:
        """For a text's iterator to wait for its client in, so that others have its turn meanwhile."""
        return self.service.turns.lent(self._ticket)

    async def chunks(self, text: Text) -> Chunks:
        """No turn is held while a chunk is being sent."""
        turns, limit = self.service.turns, self.service.limits.speech_seconds
        with self.service.admitted() as over:
            async with self.service.model(self.served) as tts, aclosing(self._spoken(tts, text, over)) as chunks:
                seconds = 0.0
                while True:
                    async with turns.taken(self._ticket):
                        chunk = await anext(chunks, None)
                    if chunk is None:
                        return
                    # Pauses, a slow speed and a lexicon can each make hours of a short text.
                    if (seconds := seconds + chunk.duration) > limit:
                        raise ApiError(413, f"the speech is over {limit} s long; send it in parts", param="input")
                    self._ticket.is_first = False
                    yield chunk

    async def _spoken(self, tts: mlx_engines.TTS, text: Text, over: threading.Event) -> Chunks:
        async with aclosing(await asyncio.to_thread(self._begin, tts, text, over)) as chunks:
            try:
                async for chunk in chunks:
                    yield chunk
            except mlx_engines.NothingToSpeak as error:
                # Clients that split a reply send its rules and emoji too. Words of another script are still an error.
                if any(map(_is_lettering, error.unspoken)):
                    raise
                rate = self.sample_rate or tts.sample_rate
                yield mlx_engines.Audio(np.zeros(round(_SILENCE_SECONDS * rate), np.float32), rate)

    def _begin(self, tts: mlx_engines.TTS, text: Text, over: threading.Event) -> Chunks:
        options = self._options()
        options.update(cancel=over, batch_size=self.service.batch_size(tts, self.delivery.seed))
        if "instruct" in options and self.service.policy.ignores_instructions:
            # Only the engine knows which it can honour: that may depend on the variant, the voice and the words.
            with suppress(mlx_engines.InputError):
                return tts.astream(text, **options)
            del options["instruct"]
        return tts.astream(text, **options)

    def _options(self) -> dict[str, Any]:
        delivery, voice = self.delivery, self.delivery.voice_name
        # A clip is given by its path, and a request never names one.
        known = [*(option.name for option in self.served.engine.options if not option.is_clip), *_COMMON_OPTIONS]
        for name in delivery.options:
            if name not in known:
                raise ApiError(400, f"unknown option {name!r:.60}; choose from {', '.join(known)}", param="options")
        meanings = voices.meanings(self.served, delivery.language)
        given = {
            "voice": meanings.get(voice.casefold(), voice) if voice else None,
            "voice_aliases": meanings,
            "speed": None if delivery.speed == 1 else delivery.speed,  # clients send the default unasked
            "instruct": delivery.instructions or None,
            "language": delivery.language,
            "seed": delivery.seed,
            "lexicon": self._lexicon() or None,
            "timings": delivery.timings,
            "sample_rate": self.sample_rate,
            "transcriber": self.service.transcribe_clip,
            "aligner": self.service.align,
        }
        return delivery.options | self.clip | {name: value for name, value in given.items() if value is not None}

    def _lexicon(self) -> dict[str, str]:
        """The request's entries win. One in lower case matches in any case, so it replaces the server's in any."""
        own = self.delivery.lexicon
        shared = {} if self.delivery.options.get("prephonemized") else self.service.policy.lexicon
        return {word: reading for word, reading in shared.items() if word.lower() not in own} | own


def _is_lettering(unspoken: str) -> bool:
    """With spaces, it describes markup that was left out."""
    return " " not in unspoken and any(map(str.isalnum, unspoken))


def too_long(service: Service) -> ApiError:
    message = f"the text is over {service.limits.max_chars} characters; send it in parts"
    return ApiError(413, message, param="input", code="string_above_max_length")


def words_of(chunk: mlx_engines.Audio) -> list[dict[str, Any]]:
    return [asdict(word) | {"start": round(word.start, 3), "end": round(word.end, 3)} for word in chunk.words]
