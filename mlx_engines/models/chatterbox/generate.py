"""Text tokens to audio. T3 and the flow finish a segment; the vocoder and the watermark then stream it."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Event, Progress
from mlx_engines.contract.job import Job, Reference
from mlx_engines.errors import InputError
from mlx_engines.generation.chunks import Stream, stream_latents, take_turns
from mlx_engines.generation.loop import generate_tokens
from mlx_engines.models.chatterbox.cloning import RATE
from mlx_engines.models.chatterbox.config import Options
from mlx_engines.models.chatterbox.model import Chatterbox
from mlx_engines.models.chatterbox.t3 import START
from mlx_engines.models.chatterbox.tokens import T3Decoding, T3Row
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.padding import pad_rows, split_rows
from mlx_engines.notices import warn
from mlx_engines.runtime import stages

_TOKEN_RATE = 25
_TOKEN_SAMPLES = RATE // _TOKEN_RATE
_MAX_TOKENS = 1000
_SILENCE = 4299  # the S3 token
# The first 20 ms can hold the end of the prompt, so they are muted; the next 20 fade in.
_FADE_IN = np.concatenate([np.zeros(RATE // 50), (1 - np.cos(np.linspace(0, np.pi, RATE // 50))) / 2], dtype=np.float32)


@dataclass(eq=False)
class _Segment:
    """A job, and what each stage has made of it so far."""

    job: Job
    options: Options
    voice: Mapping[str, mx.array]
    token_key: mx.array
    flow_key: mx.array
    source_key: mx.array
    speech: list[int] = field(default_factory=list)
    mel: mx.array | None = None


class ChatterboxEngine:
    def __init__(self, model: Chatterbox, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.decoding = T3Decoding(model.t3, model.config.variant, compute.compiled)
        self.vocabulary_size = model.t3.text.tokens.rows

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        return self.model.cloner.clone(references[0].audio)

    def generate(self, jobs: Sequence[Job]) -> Iterator[Event]:
        model = self.model
        segments = [
            _Segment(
                job,
                replace(model.config.defaults, **job.request.options),
                job.voice.conditioning or model.built_in,
                *mx.random.split(job.key, 3),
            )
            for job in jobs
        ]
        rows = [self._new_row(segment) for segment in segments]
        yield from generate_tokens(self.decoding, rows)
        stages.ended("tokens")
        for segment, row in zip(segments, rows, strict=True):
            segment.speech = [] if row.outcome == "cancelled" else self._speech(segment.job, row)
        for steps in sorted({segment.options.steps for segment in segments if segment.speech}):
            yield from self._solve([own for own in segments if own.speech and own.options.steps == steps], steps)
        yield from take_turns(jobs, [self._stream(segment) for segment in segments])

    def _new_row(self, segment: _Segment) -> T3Row:
        tokens = segment.job.tokens
        if len(tokens.ids) > self.model.config.max_text_tokens:
            raise InputError(f"a segment has {len(tokens.ids):,} tokens, more than the model takes; add punctuation")
        # Four seconds, and a third of a second for each byte: several times the slowest reading.
        limit = segment.options.max_tokens or min(_MAX_TOKENS, 4 * _TOKEN_RATE + 8 * len(tokens.phonemes.encode()))
        return self.decoding.new_row(segment.job, segment.voice, segment.options, limit, segment.token_key)

    def _speech(self, job: Job, row: T3Row) -> list[int]:
        """The S3 tokens for the flow."""
        speech, text = [token for token in row.tokens if token < START], job.tokens.phonemes
        if row.outcome == "limit":
            seconds = len(speech) / _TOKEN_RATE
            warn(f"the speech for {text!r:.60} was cut off at {seconds:.1f} s: it reached its limit; try another seed")
        if not speech:
            warn(f"the model gave no speech for {text!r:.60}; try another seed")
        return speech + [_SILENCE] * 3 if speech and self.model.config.variant == "turbo" else speech

    def _solve(self, segments: Sequence[_Segment], steps: int) -> Generator[Progress, None, None]:
        """Gives each segment its mel."""
        flow, voices = self.model.flow, [segment.voice for segment in segments]
        tokens, padding = pad_rows(
            [mx.concatenate([own.voice["flow_prompt"], mx.array([own.speech], mx.int32)], axis=1) for own in segments]
        )
        prompts = pad_rows([voice["flow_mel"] for voice in voices])[0]
        conditions = flow.conditions(
            tokens, prompts, mx.concatenate([voice["flow_speaker"] for voice in voices]), padding
        )
        for mels in flow.solve(conditions, steps, [segment.flow_key for segment in segments], padding):
            mx.eval(mels)
            stages.ended("flow")
            yield Progress("flow")
        for segment, mel in zip(segments, split_rows(mels, padding), strict=True):
            segment.mel = mel[:, segment.voice["flow_mel"].shape[1] :]

    def _stream(self, segment: _Segment) -> Stream:
        if segment.mel is None:
            return iter([np.zeros(_TOKEN_SAMPLES, np.float32)])
        vocoder, perth = self.model.vocoder, self.model.perth
        lookahead = vocoder.lookahead
        if segment.options.watermark:
            lookahead += math.ceil(perth.lookahead * RATE / vocoder.hop)
        chunks = _faded_in(self.vocode(segment.mel, segment.source_key, segment.job.request.chunk_sizes(lookahead)))
        length = len(segment.speech) * _TOKEN_SAMPLES
        if self.model.config.variant == "multilingual":  # its last token decodes to noise
            length = max(_TOKEN_SAMPLES, length - _TOKEN_SAMPLES)
            chunks = _truncated(chunks, length)
        return perth.mark(chunks, RATE, length) if segment.options.watermark else chunks

    def vocode(self, mel: mx.array, key: mx.array, sizes: Iterator[int]) -> Iterator[Samples]:
        vocoder = self.model.vocoder
        excitation = vocoder.excitation(mel, key)
        yield from stream_latents(lambda span, carry: vocoder(mel, excitation, span, carry), mel.shape[1], sizes)


def _truncated(chunks: Iterator[Samples], length: int) -> Iterator[Samples]:
    for samples in chunks:
        yield samples[:length]
        length -= len(samples)
        if length <= 0:
            return


def _faded_in(chunks: Iterator[Samples]) -> Iterator[Samples]:
    fade = _FADE_IN
    for samples in chunks:
        samples[: len(fade)] *= fade[: len(samples)]
        fade = fade[len(samples) :]
        yield samples
