"""Greedy decoding of one window of audio, with timestamps. Import and use on the worker thread only."""

import math
from collections.abc import Generator, Iterator

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.dsp.spectrum import whisper_log_mel
from mlx_engines.errors import SpeechError
from mlx_engines.models.whisper.model import Decoder, Encoder
from mlx_engines.models.whisper.tokens import WINDOW, Config, Reading, loop_at_end
from mlx_engines.nn.attention import new_cache
from mlx_engines.nn.weights import Weights
from mlx_engines.runtime import device, stages


class Rules:
    """Which tokens may come next. All of it is computed on the device, so that a step need not wait for the last."""

    def __init__(self, config: Config, size: int) -> None:
        self.first_timestamp = config.first_timestamp
        self.ids = ids = mx.arange(size)
        self.is_time, self.is_text = ids >= config.first_timestamp, ids < config.end
        suppressed = mx.array(np.isin(np.arange(size), config.suppressed).tolist())
        self.never = suppressed | ((ids > config.end) & ~self.is_time)
        self.not_first = ~self.is_time | (ids > config.first_timestamp + config.latest_first_timestamp)
        mx.eval(self.is_text, self.never, self.not_first)

    def first(self, logits: mx.array) -> tuple[mx.array, mx.array]:
        return _best(mx.where(self.not_first, -math.inf, logits))

    def next(self, logits: mx.array, before: mx.array, last: mx.array, time: mx.array) -> tuple[mx.array, mx.array]:
        """`before` and `last` are the last two tokens, and `time` the latest timestamp."""
        timed = last >= self.first_timestamp
        opened = timed & (before >= self.first_timestamp)
        closed = timed & ~opened
        # Text follows a segment's start; another start, or the end, follows its end. Time never runs backwards.
        too_early = self.ids < mx.where(closed, time, time + 1)
        logits = mx.where(
            self.never | (self.is_time & (opened | too_early)) | (self.is_text & closed), -math.inf, logits
        )
        # Timestamps share out their probability, so together they are weighed against the best word.
        is_due = mx.logsumexp(logits[self.first_timestamp :]) > logits[: self.first_timestamp].max()
        return _best(mx.where(is_due & ~self.is_time, -math.inf, logits))


def _best(logits: mx.array) -> tuple[mx.array, mx.array]:
    """A token and its log-probability."""
    return mx.argmax(logits).astype(mx.int32), logits.max() - mx.logsumexp(logits)


class Model:
    def __init__(self, weights: Weights) -> None:
        self.config = config = Config(**weights.bundle.read_json())
        self.device = mx.default_device()
        self.encoder = Encoder(weights / "encoder", config.encoder_heads)
        self.decoder = Decoder(weights / "decoder", config.decoder_heads)
        if not config.fits(self.decoder.tokens.rows, self.decoder.positions.shape[1]):  # MLX does not check indices
            raise weights.bundle.damaged("its config does not fit its tensors")
        self.rules = Rules(config, self.decoder.tokens.rows)

    def read(self, samples: Samples, language: str | None) -> Generator[Reading, None, None]:
        """Yields the same reading after each short step, so that the work can be abandoned at any of them."""
        reading = Reading(language or "en")
        steps = self._steps(samples, language, reading)
        with device.wired_memory():
            finished = False
            while not finished:
                with mx.stream(self.device):
                    finished = not next(steps, False)
                yield reading

    def _steps(self, samples: Samples, language: str | None, reading: Reading) -> Iterator[bool]:
        config = self.config
        mel = whisper_log_mel(mx.array(np.pad(samples, (0, WINDOW - len(samples))))[None], self.encoder.bands)
        for audio in self.encoder.stages(mel):
            mx.eval(audio)
            yield True
        stages.ended("encoder")
        memories, caches = self.decoder.remember(audio), [new_cache() for _ in self.decoder.blocks]
        logits = self.decoder(mx.array([config.start]), memories, caches)
        opening = np.array(mx.softmax(logits))
        if not np.isfinite(opening).all():
            raise SpeechError("Whisper produced NaN or infinite values; the audio is far beyond full scale, or damaged")
        reading.no_speech = float(opening[config.no_speech])
        if config.transcribe is not None:
            reading.language = language or max(config.languages, key=lambda tag: opening[config.languages[tag]])
            logits = self.decoder(mx.array([config.languages[reading.language], config.transcribe]), memories, caches)

        token, log_probability = self.rules.first(logits)
        before = time = token
        for _ in range(len(self.decoder.positions) - caches[0].offset):
            # The next step is queued before this one's token is read: the device never idles, and we wait once.
            following = self.rules.next(self.decoder(token[None], memories, caches), before, token, time)
            time = mx.maximum(time, following[0])
            mx.async_eval(following, time)
            number = int(token)
            stages.ended("tokens")
            reading.log_probability += float(log_probability)
            if number == config.end:
                reading.complete = True
                return
            reading.tokens.append(number)
            if surplus := loop_at_end(reading.tokens):
                del reading.tokens[-surplus:]
                return
            before, (token, log_probability) = token, following
            yield True
