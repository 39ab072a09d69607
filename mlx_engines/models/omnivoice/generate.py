"""Speaking. The model attends to all of a segment's frames, so each segment is finished before any of it is heard."""

import itertools
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.catalog.omnivoice import ALIASES
from mlx_engines.contract.events import Barrier, Chunk, Event, Progress
from mlx_engines.contract.job import Example, Job, Reference
from mlx_engines.g2p.models.omnivoice.duration import Pace, pieces
from mlx_engines.g2p.models.omnivoice.tokenizer import closed, load
from mlx_engines.g2p.types import Tokens
from mlx_engines.generation.chunks import stream_latents
from mlx_engines.models.omnivoice import waveform
from mlx_engines.models.omnivoice.config import Options
from mlx_engines.models.omnivoice.model import OmniVoice
from mlx_engines.models.omnivoice.unmasking import unmask
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.streaming import chunk_spans
from mlx_engines.notices import warn
from mlx_engines.runtime import stages

_ENOUGH = 3  # seconds of an invented voice that later segments follow: the least that upstream advises for a clip
_BLOCK = 64  # frames decoded at once


class _Sample(NamedTuple):
    """Speech in the voice, which the model continues."""

    transcript: str
    codes: mx.array | None


class OmniVoiceEngine:
    def __init__(self, model: OmniVoice, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.config = model.config
        self.tokenizer = load(bundle)
        self.vocabulary_size = model.text_embedding.rows

    def condition(self, references: Sequence[Reference]) -> dict[str, mx.array]:
        samples, gain = waveform.prepared(references[0].audio, self.config.sample_rate, self.model.codec.hop)
        return {"codes": self.model.encode(samples), "gain": mx.array(gain, mx.float32)}

    def generate(self, job: Job) -> Iterator[Event]:
        options, examples = Options(**job.request.options), job.state.examples
        spoken = sum(example.frames.shape[1] for example in examples)
        is_example = not job.voice.references and spoken < _ENOUGH * self.config.frame_rate
        if is_example:
            yield Barrier()
        planned = self._pieces(job.tokens, job, options)
        for index, ((text, frames), key) in enumerate(
            zip(planned, mx.random.split(job.key, len(planned)), strict=True)
        ):
            codes = yield from self._unmasked(text, frames, job, options, key)
            speech = yield from self._decoded(codes)
            audible = waveform.trimmed(speech, self.config.sample_rate)
            if not len(audible):
                warn(f"the model was silent for {text!r:.60}; try another seed, a longer text or a voice sample")
            elif is_example and index == 0:
                examples.append(Example(job.tokens, np.array(codes)))
            if options.trim_silence and options.duration is None:
                speech = audible
            if len(audible):
                speech = speech * (yield from self._gain(speech, job))
            yield from self._chunks(waveform.faded(speech, self.config.sample_rate), job)

    def prompt_ids(
        self, text: str, language: str | None, *, transcript: str = "", instruct: str = "", denoise: bool = False
    ) -> list[int]:
        code = language and ALIASES.get(language, language)
        return self.tokenizer.prompt(text, transcript=transcript, language=code, instruct=instruct, denoise=denoise)

    def _pieces(self, tokens: Tokens, job: Job, options: Options) -> list[tuple[str, int]]:
        """An invented voice keeps the usual pace: that of its own first words would apply `speed` twice."""
        text, pace = self.tokenizer.decode(tokens.ids), Pace()
        if job.voice.references:
            pace = Pace.of_clip(self._transcript(job), job.voice.conditioning["codes"].shape[1])
        frames = tokens.frames or pace.frames(text, options.speed)
        return pieces(text, frames, self.config.frame_rate)

    def _transcript(self, job: Job) -> str:
        return closed(job.voice.references[0].text or "")

    def _sample(self, job: Job, options: Options) -> _Sample:
        if job.voice.references:
            return _Sample(self._transcript(job), job.voice.conditioning["codes"])
        if not (examples := job.state.examples):
            return _Sample("", None)
        texts = [self._pieces(example.tokens, job, options)[0][0] for example in examples]
        return _Sample(" ".join(texts), mx.array(np.concatenate([example.frames for example in examples], axis=1)))

    def _unmasked(
        self, text: str, frames: int, job: Job, options: Options, key: mx.array
    ) -> Generator[Progress, None, mx.array]:
        sample, request = self._sample(job, options), job.request
        ids = self.prompt_ids(
            text,
            request.language if request.names_language else None,
            transcript=sample.transcript,
            instruct=options.instruct,
            denoise=options.denoise and sample.codes is not None,
        )
        previous = prompt = self.model.embed_prompt(ids, sample.codes)
        for codes in unmask(self.model, prompt, frames, options, key):
            # The host waits for a round only once the next is queued, so the device is never idle.
            mx.async_eval(codes)
            mx.eval(previous)
            stages.ended("tokens", codes)
            previous = codes
            yield Progress("unmasking")
        return codes

    def _decoded(self, codes: mx.array) -> Generator[Progress, None, Samples]:
        """All of it, since its silences and its level are judged on the whole."""
        blocks = []
        sizes = itertools.repeat(_BLOCK)
        for block in stream_latents(lambda span, carry: self.model.codec(codes[:, span], carry), codes.shape[1], sizes):
            blocks.append(block)
            yield Progress("codec")
        speech: Samples = np.concatenate(blocks).clip(-1, 1)
        return speech

    def _gain(self, speech: Samples, job: Job) -> Generator[Progress, None, float]:
        """An invented voice takes its level from its first segment, but for a segment that this would clip."""
        if job.voice.references:
            return float(job.voice.conditioning["gain"])
        state, own = job.state, waveform.peak_gain(speech)
        if not state.examples:
            return own
        first = state.examples[0]
        if state.memory is None or state.memory[0] is not first:
            is_own = first.tokens is job.tokens
            opening = speech if is_own else (yield from self._decoded(mx.array(first.frames)))
            state.memory = first, waveform.peak_gain(opening)
        return min(float(state.memory[1]), 2 * own)

    def _chunks(self, speech: Samples, job: Job) -> Iterator[Chunk]:
        sizes = (frames * self.model.codec.hop for frames in job.request.chunk_sizes())
        return (Chunk(speech[span]) for span, _ in chunk_spans(len(speech), sizes))
