"""Text tokens to audio. T3 and the flow finish a segment; the vocoder and the watermark then stream it."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Chunk, Event, Progress
from mlx_engines.contract.job import Job, Reference, Request
from mlx_engines.errors import InputError
from mlx_engines.g2p.types import Tokens
from mlx_engines.generation.chunks import stream_latents
from mlx_engines.generation.loop import generate_tokens
from mlx_engines.models.chatterbox.cloning import RATE
from mlx_engines.models.chatterbox.config import Options
from mlx_engines.models.chatterbox.model import Chatterbox
from mlx_engines.models.chatterbox.t3 import START
from mlx_engines.models.chatterbox.tokens import T3Decoding, T3Row
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.residency import read_if_deferred
from mlx_engines.notices import warn
from mlx_engines.runtime import stages

_TOKEN_RATE = 25
_TOKEN_SAMPLES = RATE // _TOKEN_RATE
_MAX_TOKENS = 1000
_SILENCE = 4299  # the S3 token
# The first 20 ms can hold the end of the prompt, so they are muted; the next 20 fade in.
_FADE_IN = np.concatenate([np.zeros(RATE // 50), (1 - np.cos(np.linspace(0, np.pi, RATE // 50))) / 2], dtype=np.float32)


class ChatterboxEngine:
    def __init__(self, model: Chatterbox, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.decoding = T3Decoding(model.t3, model.config.variant, compute.compiled)
        self.vocabulary_size = model.t3.text.tokens.rows

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        read_if_deferred(self.model.cloner)
        return self.model.cloner.clone(references[0].audio)

    def generate(self, job: Job) -> Iterator[Event]:
        options = replace(self.model.config.defaults, **job.request.options)
        voice = job.voice.conditioning or self.model.built_in
        token_key, flow_key, source_key = mx.random.split(job.key, 3)
        row = self.decoding.new_row(job, voice, options, self._limit(job.tokens, options), token_key)
        yield from generate_tokens(self.decoding, row, job.loop)
        stages.ended("tokens")
        if row.outcome == "cancelled":
            return
        if speech := self._speech(job, row):
            mel = yield from self._solve(speech, voice, options.steps, flow_key)
            yield from map(Chunk, self._stream(mel, len(speech), job.request, options, source_key))
        else:
            yield Chunk(np.zeros(_TOKEN_SAMPLES, np.float32))

    def _limit(self, tokens: Tokens, options: Options) -> int:
        if len(tokens.ids) > self.model.config.max_text_tokens:
            raise InputError(f"a segment has {len(tokens.ids):,} tokens, more than the model takes; add punctuation")
        # Four seconds, and a third of a second for each byte: several times the slowest reading.
        return options.max_tokens or min(_MAX_TOKENS, 4 * _TOKEN_RATE + 8 * len(tokens.phonemes.encode()))

    def _speech(self, job: Job, row: T3Row) -> list[int]:
        """The S3 tokens for the flow."""
        speech, text = [token for token in row.tokens if token < START], job.tokens.phonemes
        if row.outcome == "limit":
            seconds = len(speech) / _TOKEN_RATE
            warn(f"the speech for {text!r:.60} was cut off at {seconds:.1f} s: it reached its limit; try another seed")
        if not speech:
            warn(f"the model gave no speech for {text!r:.60}; try another seed")
        return speech + [_SILENCE] * 3 if speech and self.model.config.variant == "turbo" else speech

    def _solve(
        self, speech: list[int], voice: Mapping[str, mx.array], steps: int, key: mx.array
    ) -> Generator[Progress, None, mx.array]:
        """The mel of the speech, which the flow solves together with the voice's prompt."""
        flow = self.model.flow
        tokens = mx.concatenate([voice["flow_prompt"], mx.array([speech], mx.int32)], axis=1)
        prompt, speaker = (voice[name].astype(flow.speaker_proj.dtype) for name in ("flow_mel", "flow_speaker"))
        for mel in flow.solve(flow.conditions(tokens, prompt, speaker), steps, [key]):
            mx.eval(mel)
            stages.ended("flow")
            yield Progress("flow")
        return mel[:, prompt.shape[1] :]

    def _stream(
        self, mel: mx.array, tokens: int, request: Request, options: Options, key: mx.array
    ) -> Iterator[Samples]:
        vocoder, perth = self.model.vocoder, self.model.perth
        lookahead = vocoder.lookahead
        if options.watermark:
            lookahead += math.ceil(perth.lookahead * RATE / vocoder.hop)
        chunks = _faded_in(self.vocode(mel, key, request.chunk_sizes(lookahead)))
        length = tokens * _TOKEN_SAMPLES
        if self.model.config.variant == "multilingual":  # its last token decodes to noise
            length = max(_TOKEN_SAMPLES, length - _TOKEN_SAMPLES)
            chunks = _truncated(chunks, length)
        return perth.mark(chunks, RATE, length) if options.watermark else chunks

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
