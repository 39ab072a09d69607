"""The models that are served, within the limits and rules of whoever runs the server."""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import mlx_engines
from mlx_engines.cli.server.errors import ApiError
from mlx_engines.cli.server.turns import Turns


@dataclass(frozen=True)
class Limits:
    max_chars: int = 4096
    max_active: int = 4
    max_queue: int = 16
    max_loaded: int = 2
    batch_size: int | None = None  # None for each model's own
    upload_bytes: int = 25 * 2**20
    upload_seconds: int = 2 * 3600
    stall_seconds: float = 60  # that a client may keep its place without reading or sending

    @property
    def json_bytes(self) -> int:
        return 12 * self.max_chars + 2**16  # an escaped character takes up to twelve bytes

    @property
    def speech_seconds(self) -> int:
        return max(600, self.max_chars)


@dataclass(frozen=True)
class Policy:
    aliases: Mapping[str, str] = field(default_factory=dict)  # from a name, in lower case, to a voice
    lexicon: Mapping[str, str] = field(default_factory=dict)
    ignores_instructions: bool = False
    manages_voices: bool = False
    origins: tuple[str, ...] = ()  # of pages that may use the server, besides those on localhost


@dataclass(frozen=True)
class Served:
    name: str
    engine: Any  # an entry of `mlx_engines.engines()`
    voices: tuple[str, ...]
    languages: tuple[str, ...]
    sample_rate: int
    aliases: dict[str, str]  # those of the policy whose voices it has
    load: Callable[[], mlx_engines.TTS]


class Service:
    def __init__(
        self,
        engine: str | None,
        models: Sequence[str],
        quantize: str | None,
        whisper: str | None,
        limits: Limits,
        accept_license: bool = False,
        dtype: str | None = None,
        policy: Policy | None = None,
    ) -> None:
        self.limits, self.policy = limits, policy or Policy()
        self._dtype = dtype
        self.served: dict[str, Served] = {}
        self.requests = 0  # active or waiting
        self.turns = Turns(limits.max_active)
        # A window of Whisper's takes too long for speech to wait behind it, so transcriptions have turns of their own.
        self.listening = asyncio.Semaphore(limits.max_active)
        self._loaded: dict[str, mlx_engines.TTS] = {}  # least recently used first
        self._users: Counter[str] = Counter()
        self._loading = asyncio.Lock()
        self._released = asyncio.Event()
        lacks = [
            self._offer(engine if number == 0 else None, model, quantize, accept_license)
            for number, model in enumerate(models or [engine or "piper"])
        ]
        for alias, cause in lacks[0].items():
            if all(alias in lacking for lacking in lacks):
                raise mlx_engines.InputError(f"no model can speak as --voice {alias}: {cause}")
        self.recognizer = None if whisper is None else mlx_engines.load_recognizer(whisper)

    def find(self, name: str, voice: str | None = None) -> Served:
        """A name is only ever looked up here, so it cannot reach the disk or the hub.

        OpenAI's names mean the first model, or for an alias the first that has its voice.
        """
        if name in self.served:
            return self.served[name]
        if name.startswith(("tts-1", "gpt-")):
            able = [served for served in self.served.values() if voice and voice.casefold() in served.aliases]
            return next(iter(able or self.served.values()))
        for served in self.served.values():
            if served.engine.name == name:
                return served
        message = f"the model {name!r:.80} is not served; choose from {', '.join(self.served)}"
        raise ApiError(404, message, param="model", code="model_not_found")

    def batch_size(self, tts: mlx_engines.TTS, seed: int | None) -> int:
        """A request with a seed runs alone, so that it always gives the same audio."""
        return 1 if seed is not None else self.limits.batch_size or tts.batch_size

    def transcribe_clip(self, audio: mlx_engines.Audio) -> str:
        if self.recognizer is None:
            raise mlx_engines.InputError("this voice has no transcript, and the server has no Whisper to supply one")
        return self.recognizer.transcribe(audio).text

    def align(self, audio: mlx_engines.Audio, words: Sequence[str], language: str) -> list[tuple[float, float]]:
        if self.recognizer is None:
            raise mlx_engines.InputError("this model's words are timed by Whisper; start the server with --whisper")
        return self.recognizer.align(audio, words, language)

    @contextmanager
    def admitted(self) -> Iterator[threading.Event]:
        """The event is set when the block ends, to stop any work that is left on a thread."""
        if self.requests >= self.limits.max_active + self.limits.max_queue:
            raise ApiError(429, "the queue is full; try again shortly", code="rate_limit_exceeded")
        self.requests += 1
        over = threading.Event()
        try:
            yield over
        finally:
            over.set()
            self.requests -= 1

    @asynccontextmanager
    async def model(self, served: Served) -> AsyncIterator[mlx_engines.TTS]:
        # The lock is fair, so a busy model cannot keep another waiting for ever.
        loading = asyncio.ensure_future(self._take(served))
        try:
            # Shielded: a load cannot be stopped, and must count towards the limit until it ends.
            yield await asyncio.shield(loading)
        finally:
            loading.add_done_callback(partial(self._give_back, served.name))

    async def _take(self, served: Served) -> mlx_engines.TTS:
        async with self._loading:
            while served.name not in self._loaded and not self._make_room():
                self._released.clear()
                await self._released.wait()
            tts = self._loaded.pop(served.name, None) or await asyncio.to_thread(served.load)
            self._loaded[served.name] = tts
            self._users[served.name] += 1
            return tts

    def _give_back(self, name: str, loading: asyncio.Future[mlx_engines.TTS]) -> None:
        if not loading.cancelled() and loading.exception() is None:
            self._users[name] -= 1
            self._released.set()

    def _make_room(self) -> bool:
        if len(self._loaded) >= self.limits.max_loaded:
            idle = next((name for name in self._loaded if not self._users[name]), None)
            if idle is None:
                return False
            del self._loaded[idle]
        return True

    def _offer(self, engine: str | None, model: str, quantize: str | None, accept_license: bool) -> dict[str, str]:
        """Loading each model once finds its faults now, and not in a request. Gives why it lacks any alias."""
        if engine is None and model in [known.name for known in mlx_engines.engines()]:
            engine = model
        self._make_room()
        tts = mlx_engines.load(
            engine,
            model=None if model == engine else model,
            quantize=quantize,
            accept_license=accept_license,
            dtype=self._dtype,
        )
        name, copies = tts.name, 1
        while name in self.served:
            name = f"{tts.name}-{(copies := copies + 1)}"
        load = partial(mlx_engines.load, tts.engine.name, model=tts.path, dtype=self._dtype)
        aliases, lacking = {}, {}
        for alias, voice in self.policy.aliases.items():
            try:
                tts.stream("", voice=voice).close()
                aliases[alias] = voice
            except mlx_engines.InputError as error:
                lacking[alias] = str(error)
        self.served[name] = Served(name, tts.engine, tts.voices, tts.languages, tts.sample_rate, aliases, load)
        self._loaded[name] = tts
        return lacking
