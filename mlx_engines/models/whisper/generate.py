"""Greedy decoding of windows of audio, with timestamps."""

from collections.abc import Generator
from dataclasses import dataclass, replace

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Progress
from mlx_engines.dsp.spectrum import whisper_log_mel
from mlx_engines.errors import SpeechError
from mlx_engines.generation.loop import Batch, Row, Step, TokenLoop, generate_tokens
from mlx_engines.models.whisper.model import Whisper
from mlx_engines.models.whisper.rules import Rules
from mlx_engines.models.whisper.tokens import WINDOW, Reading, loop_at_end
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.compute import Compute
from mlx_engines.runtime import stages


@dataclass(eq=False, kw_only=True)
class _Window(Row):
    samples: Samples
    language: str | None  # None to detect it
    reading: Reading
    inputs: mx.array  # (1, time): the decoder's next ids
    history: tuple[mx.array, mx.array, mx.array] | None = None  # the last two tokens, and the latest timestamp


class WhisperEngine:
    def __init__(self, model: Whisper, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.config = model.config
        self.rules = Rules(model.config, model.decoder.embedding.rows)

    def read(
        self, samples: Samples, language: str | None, loop: TokenLoop[_Window] | None = None
    ) -> Generator[Reading, None, None]:
        """Yields the same reading after each short step, so that the work can be abandoned at any of them."""
        limit = self.model.decoder.max_positions - (1 if self.config.transcribe is None else 3)
        reading, start = Reading(language or "en"), mx.array([[self.config.start]])
        row = _Window(limit=limit, samples=samples, language=language, reading=reading, inputs=start)
        for _ in generate_tokens(self, row, loop):
            yield reading

    def prefill(self, row: _Window) -> Generator[Progress, None, DecoderCache]:
        config, encoder, decoder = self.config, self.model.encoder, self.model.decoder
        mel = whisper_log_mel(mx.array(np.pad(row.samples, (0, WINDOW - len(row.samples))))[None], encoder.bands)
        for audio in encoder.by_block(mel.astype(encoder.positions.dtype)):
            mx.eval(audio)
            yield Progress("encoder")
        stages.ended("encoder")
        cache = decoder.new_cache(audio)
        # What follows the start token tells the language, and whether anybody speaks.
        scratch = replace(decoder.transformer.new_cache(), memory=cache.memory)
        opening = np.array(mx.softmax(decoder(row.inputs, scratch)[0].astype(mx.float32)))
        if not np.isfinite(opening).all():
            raise SpeechError("Whisper produced NaN or infinite values; the audio is far beyond full scale, or damaged")
        row.reading.no_speech = float(opening[config.no_speech])
        if config.transcribe is not None:
            language = row.language or max(config.languages, key=lambda tag: opening[config.languages[tag]])
            row.reading.language = language
            row.inputs = mx.array([[config.start, config.languages[language], config.transcribe]])
        return cache

    def step(self, batch: Batch[_Window]) -> list[Step]:
        logits = self.model.decoder(mx.concatenate([row.inputs for row in batch.rows]), batch.cache).astype(mx.float32)
        steps = []
        for index, row in enumerate(batch.rows):
            if row.history is None:
                token, log_probability = self.rules.first(logits[index])
                row.history = token, token, token
            else:
                token, log_probability = self.rules.next(logits[index], *row.history)
                _, last, time = row.history
                row.history = last, token, mx.maximum(time, token)
            row.inputs = token.reshape(1, 1)
            steps.append(Step(token[None], (log_probability, row.history)))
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
            return 0
        return None
