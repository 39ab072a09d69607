"""Decoding a window of audio with timestamps, and attending to a known text in it."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.dsp.alignment import Scores
from mlx_engines.dsp.spectrum import WHISPER_HOP, whisper_log_mel
from mlx_engines.errors import SpeechError
from mlx_engines.g2p.models.whisper import Subwords
from mlx_engines.generation.loop import Batch, Row, Step, TokenLoop, generate_tokens
from mlx_engines.generation.sampling import choose
from mlx_engines.models.whisper.model import Whisper
from mlx_engines.models.whisper.rules import Rules
from mlx_engines.models.whisper.timing import token_ends
from mlx_engines.models.whisper.tokens import MAX_COMPRESSION, WINDOW, Reading, Task, compression_ratio, loop_at_end
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compute import Compute
from mlx_engines.runtime import stages

T = TypeVar("T")

_GREEDY = Task()


@dataclass(eq=False, kw_only=True)
class _Window(Row):
    audio: DecoderCache
    reading: Reading
    inputs: mx.array  # (1, time): the decoder's next ids
    history: tuple[mx.array, mx.array, mx.array] | None = None  # the last two tokens, and the latest timestamp


class WhisperEngine:
    """Its generators yield after each short step, so that the work can be abandoned at any of them."""

    def __init__(self, model: Whisper, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.config = config = model.config
        self.rules = Rules(config, model.decoder.embedding.rows)
        vocabulary: list[str] = bundle.read_json("vocabulary.json")
        if len(vocabulary) != config.end:
            raise bundle.damaged("its vocabulary does not fit its config")
        self.subwords = Subwords(vocabulary)
        self.max_prompt = model.decoder.max_positions // 2 - 1  # tokens
        self.max_known_text = model.decoder.max_positions - len(self.opening("en")) - 1

    def read(
        self, samples: Samples, language: str | None, loop: TokenLoop[_Window] | None = None, task: Task = _GREEDY
    ) -> Generator[Reading, None, None]:
        """The last reading counts. Without a `language`, it is detected."""
        config, blank = self.config, Reading(language or "en")
        audio = yield from self._encode(samples, blank)
        prompt = [config.previous, *task.prompt] if task.prompt else []
        after_start = self._next_token([*prompt, config.start], audio)
        language = language or self._language(self._next_token([config.start], audio) if prompt else after_start)
        opening = prompt + self.opening(language, translates=task.translates)
        limit, readings = self.model.decoder.max_positions - len(opening), []
        for attempt, temperature in enumerate(task.temperatures):
            reading = Reading(language, no_speech=float(after_start[config.no_speech]), temperature=temperature)
            key = mx.random.key(attempt) if temperature else None  # fixed, so that a recording has one transcript
            row = _Window(limit=limit, key=key, audio=audio, reading=reading, inputs=mx.array([opening]))
            for _ in generate_tokens(self, row, loop):
                yield reading
            text = self.subwords.text(token for token in reading.tokens if token < config.end).strip()
            reading.is_repetitive |= compression_ratio(text) > MAX_COMPRESSION
            readings.append(reading)
            if not reading.has_failed:
                break
        else:  # Upstream keeps the last, which is the most random.
            reading = max(readings, key=lambda failed: (not failed.is_repetitive, failed.mean_log_probability))
        if task.is_timed and reading.is_speech and reading.tokens:
            attention = self._attention(opening + reading.tokens, audio, len(samples))
            reading.ends = token_ends(attention[:, len(opening) :])
        yield reading

    def attend(self, samples: Samples, language: str | None, text: list[int]) -> Generator[Scores, None, None]:
        """The last array is (tokens + 1, ticks): where the decoder listens for each token of a text, and after."""
        audio = yield from self._encode(samples, np.zeros(0))
        language = language or self.language_of(audio)
        opening = self.opening(language)
        attention = self._attention([*opening, self.config.no_timestamps, *text], audio, len(samples))
        yield attention[:, len(opening) :].mean(axis=0)

    def language_of(self, audio: DecoderCache) -> str:
        return self._language(self._next_token([self.config.start], audio))

    def _encode(self, samples: Samples, meanwhile: T) -> Generator[T, None, DecoderCache]:
        encoder = self.model.encoder
        mel = whisper_log_mel(mx.array(np.pad(samples, (0, WINDOW - len(samples))))[None], encoder.bands)
        for audio in encoder.by_block(mel.astype(encoder.positions.dtype)):
            mx.eval(audio)
            yield meanwhile
        stages.ended("encoder")
        return self.model.decoder.new_cache(audio)

    def _next_token(self, ids: list[int], audio: DecoderCache) -> Scores:
        """Its probabilities. What follows the start token tells the language, and whether anybody speaks."""
        decoder = self.model.decoder
        return _finite(mx.softmax(decoder(mx.array([ids]), decoder.restarted(audio))[0].astype(mx.float32)))

    def _language(self, after_start: Scores) -> str:
        return max(self.config.languages, key=lambda tag: after_start[self.config.languages[tag]], default="en")

    def opening(self, language: str, *, translates: bool = False) -> list[int]:
        config = self.config
        task = config.translate if translates else config.transcribe
        return [config.start] if task is None else [config.start, config.languages[language], task]

    def _attention(self, ids: list[int], audio: DecoderCache, samples: int) -> Scores:
        """(heads, ids, ticks), without the silence that fills the window."""
        decoder = self.model.decoder
        heads = self.config.heads_that_align(len(decoder.transformer.blocks))
        weights = decoder.cross_attention(mx.array([ids]), decoder.restarted(audio), heads)
        return _finite(weights[0, :, :, : max(1, -(-samples // WHISPER_HOP) // 2)].astype(mx.float32))

    def prefill(self, row: _Window) -> DecoderCache:
        return self.model.decoder.restarted(row.audio)

    def step(self, batch: Batch[_Window]) -> list[Step]:
        logits = self.model.decoder(mx.concatenate([row.inputs for row in batch.rows]), batch.cache).astype(mx.float32)
        steps = []
        for row, own in zip(batch.rows, logits, strict=True):
            allowed = self.rules.first(own) if row.history is None else self.rules.next(own, *row.history)
            if row.reading.temperature:
                token = choose(allowed, row.reading.temperature, row.next_key())
            else:
                token = mx.argmax(allowed).astype(mx.int32)
            _, last, time = row.history or (token, token, token)
            row.history = last, token, mx.maximum(time, token)
            row.inputs = token.reshape(1, 1)
            steps.append(Step(token[None], (allowed[token] - mx.logsumexp(allowed), row.history)))
        return steps

    def stop(self, row: _Window, step: Step) -> int | None:
        reading, token = row.reading, int(step.tokens.item())  # type: ignore[arg-type]
        stages.ended("tokens")
        reading.log_probability += step.extra[0].item()
        if token == self.config.end:
            reading.complete = True
            return 0
        reading.tokens.append(token)
        if surplus := loop_at_end(reading.tokens):
            del reading.tokens[-surplus:]
            reading.is_repetitive = True
            return 0
        return None


def _finite(values: mx.array) -> Scores:
    found = np.array(values)
    if not np.isfinite(found).all():
        raise SpeechError("Whisper produced NaN or infinite values; the audio is far beyond full scale, or damaged")
    return found
