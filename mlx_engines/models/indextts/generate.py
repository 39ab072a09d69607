"""Text tokens to audio. The GPT and any flow finish a segment; the vocoder then streams it."""

import hashlib
import itertools
import math
from collections import OrderedDict
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Audio, Samples
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Chunk, Event, Progress
from mlx_engines.contract.job import Job, Reference, Request
from mlx_engines.errors import InputError
from mlx_engines.g2p.models.indextts.languages import language_id
from mlx_engines.g2p.types import Tokens
from mlx_engines.generation.chunks import stream_latents
from mlx_engines.generation.loop import generate_tokens
from mlx_engines.models.indextts.config import VERSIONS, Options
from mlx_engines.models.indextts.emotion import towards_clip, with_weights
from mlx_engines.models.indextts.model import IndexTts
from mlx_engines.models.indextts.tokens import CodeDecoding, CodeRow
from mlx_engines.nn.compute import Compute
from mlx_engines.notices import warn
from mlx_engines.runtime import stages

_SILENT = 52  # version 1.5's code
_MOST_SILENT, _LONGEST_SILENCE = 30, 10  # in a segment with more of them than the first, runs are cut to the second
_FADE_SECONDS = 0.02
_KEPT_EMOTIONS = 32


class IndexTtsEngine:
    def __init__(self, model: IndexTts, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.version = VERSIONS[model.config.version]
        self.decoding = CodeDecoding(model.gpt, compute.compiled)
        self.vocabulary_size = model.gpt.text.rows
        self._rate = bundle.manifest.sample_rate
        self._clip_emotions: OrderedDict[tuple[int, bytes], mx.array] = OrderedDict()

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        return self.model.clone(references[0].audio)

    def generate(self, job: Job) -> Iterator[Event]:
        options, voice = self.options(job.request.options), job.voice.conditioning
        token_key, flow_key = mx.random.split(job.key)
        row = self.new_row(job, options, token_key)
        yield from generate_tokens(self.decoding, row, job.loop)
        stages.ended("tokens")
        if row.outcome == "cancelled":
            return
        if not (codes := self._codes(row, job.tokens.phonemes)):
            yield Chunk(np.zeros(self.model.acoustics.vocoder.hop, np.float32))
            return
        latents = (yield from self._latents(row.prompt, codes)) if self.version.decodes_latents else None
        frames = yield from self.model.acoustics.solve(
            mx.array([codes], mx.int32),
            latents,
            voice,
            flow_key,
            speed=options.speed,
            steps=options.steps,
            guidance=options.guidance,
        )
        yield from map(Chunk, self._stream(frames, voice, job.request))

    def options(self, given: Mapping[str, Any]) -> Options:
        return replace(Options(temperature=self.version.temperature), **given)

    def new_row(self, job: Job, options: Options, key: mx.array) -> CodeRow:
        gpt, voice, limit = self.model.gpt, job.voice.conditioning, self._limit(job.tokens, options)
        language = None if gpt.languages is None else language_id(job.request.language)
        prompt = gpt.embed_prompt(voice["prompt"], self._emotion(voice, options), job.tokens.ids, language)
        return self.decoding.new_row(prompt, options, limit, key, job.state.is_cancelled)

    def _limit(self, tokens: Tokens, options: Options) -> int:
        config = self.model.config.gpt
        if len(tokens.ids) > config.max_text_tokens:
            raise InputError(f"a segment has {len(tokens.ids):,} tokens, more than the model takes; add punctuation")
        seconds = 4 + len(tokens.phonemes.encode()) / 3  # several times the slowest reading
        by_text = min(self.version.most_codes, math.ceil(seconds * self.version.code_rate))
        return min(options.max_tokens or by_text, config.max_codes)

    def _emotion(self, voice: Mapping[str, mx.array], options: Options) -> mx.array | None:
        if options.emotion is not None:
            return with_weights(voice["emotion"], voice["palette"], options.emotion, options.emotion_strength)
        if options.emotion_sample is not None:
            clip = self._emotion_of(options.emotion_sample)
            return towards_clip(voice["base_emotion"], clip, options.emotion_strength)
        return voice.get("emotion")

    def _emotion_of(self, clip: Audio) -> mx.array:
        key, kept = (clip.sample_rate, hashlib.sha256(clip.samples.tobytes()).digest()), self._clip_emotions
        if key not in kept:
            kept[key] = self.model.emotion_of(clip)
        kept.move_to_end(key)
        if len(kept) > _KEPT_EMOTIONS:
            kept.popitem(last=False)
        return kept[key]

    def _codes(self, row: CodeRow, text: str) -> list[int]:
        codes, stopped = row.best()
        if not stopped:
            seconds = len(codes) / self.version.code_rate
            warn(f"the speech for {text!r:.60} was cut off at {seconds:.1f} s: it reached its limit; try another seed")
        if not codes:
            warn(f"the model gave no speech for {text!r:.60}; try another seed")
        return without_long_silence(codes) if self.version.shortens_silence else codes

    def _latents(self, prompt: mx.array, codes: list[int]) -> Generator[Progress, None, mx.array]:
        """A second pass, since the search gave these codes other positions, or had silence between them."""
        latents = self.model.gpt.latents(prompt, codes)
        mx.eval(latents)
        stages.ended("latents")
        yield Progress("latents")
        return latents

    def _stream(self, frames: mx.array, voice: Mapping[str, mx.array], request: Request) -> Iterator[Samples]:
        acoustics, count = self.model.acoustics, frames.shape[1]
        sizes = request.chunk_sizes(acoustics.vocoder.lookahead)
        chunks = stream_latents(lambda span, carry: acoustics.vocode(frames[:, span], carry, voice), count, sizes)
        return _faded_out(chunks, count * acoustics.vocoder.hop, int(self._rate * _FADE_SECONDS))


def without_long_silence(codes: list[int]) -> list[int]:
    if codes.count(_SILENT) <= _MOST_SILENT:
        return codes
    runs = (
        itertools.islice(run, _LONGEST_SILENCE if code == _SILENT else None) for code, run in itertools.groupby(codes)
    )
    return [code for run in runs for code in run]


def _faded_out(chunks: Iterator[Samples], length: int, fade: int) -> Iterator[Samples]:
    """A stop that comes a little early would otherwise end the segment with a click."""
    gains = np.ones(length, np.float32)
    gains[-fade:] = (1 + np.cos(np.linspace(0, np.pi, min(fade, length)))) / 2
    for samples in chunks:
        yield samples * gains[: len(samples)]
        gains = gains[len(samples) :]
