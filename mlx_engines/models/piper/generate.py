"""Token ids to audio. The encoder and the durations see a whole segment; the flow and the vocoder stream."""

from collections.abc import Iterator
from dataclasses import replace

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Alignment, Chunk, Event
from mlx_engines.contract.job import Job
from mlx_engines.errors import InputError
from mlx_engines.generation.chunks import stream_latents
from mlx_engines.models.piper.model import Piper
from mlx_engines.networks.vits.decoder import sample_prior
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime import stages

_MAX_FRAMES = 100_000  # 19 minutes at 22,050 Hz; only broken durations reach it


class PiperEngine:
    def __init__(self, model: Piper, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.vocabulary_size = model.encoder.embedding.rows

    def generate(self, job: Job) -> Iterator[Event]:
        model = self.model
        options = replace(model.config.defaults, **job.request.options)
        duration_key, prior_key = mx.random.split(job.key)
        noise = mx.random.normal((1, len(job.tokens.ids), 2), key=duration_key) * options.noise_w
        hidden, priors = model.encoder(mx.array([list(job.tokens.ids)], mx.int32))
        speaker = model.embed_speakers(mx.array([job.voice.speaker]))
        durations = mx.exp(model.durations(hidden, noise, speaker)) * (options.length_scale / options.speed)
        frames = _checked(np.ceil(np.array(durations[0])))
        yield Alignment(tuple((frames.cumsum() * model.vocoder.generator.hop).tolist()))
        token_of_frame = mx.array(np.repeat(np.arange(len(frames), dtype=np.int32), frames))
        sample = sample_prior(priors[:, token_of_frame], options.noise_scale, prior_key)
        stages.ended("encoder", sample)
        yield from map(Chunk, self._decode(job, sample, speaker))

    def _decode(self, job: Job, sample: mx.array, speaker: mx.array | None) -> Iterator[Samples]:
        flow, vocoder = self.model.flow, self.model.vocoder
        sample, speaker = sample.astype(flow.dtype), None if speaker is None else speaker.astype(flow.dtype)

        def decode(span: slice, carry: Carry) -> mx.array:
            latents = flow(sample[:, span], carry, speaker)
            stages.ended("flow", latents)
            return vocoder(latents, carry, speaker)

        sizes = job.request.chunk_sizes(lookahead=flow.lookahead + vocoder.generator.lookahead)
        return stream_latents(decode, sample.shape[1], sizes)


def _checked(frames: np.ndarray) -> np.ndarray:
    if not 0 < frames.sum() <= _MAX_FRAMES:
        raise InputError("the voice predicted impossible durations; lower noise_w, or convert the voice again")
    return frames.astype(np.int32)
