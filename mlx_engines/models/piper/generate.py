"""Token ids to audio. The encoder and the durations see a whole segment; the flow and the vocoder stream."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import mlx.core as mx
import numpy as np

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.events import Alignment, Event
from mlx_engines.contract.job import Job
from mlx_engines.errors import InputError
from mlx_engines.generation.chunks import Stream, stream_latents, take_turns
from mlx_engines.models.piper.model import Piper
from mlx_engines.networks.vits.decoder import sample_prior
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.padding import pad_rows
from mlx_engines.nn.streaming import Carry
from mlx_engines.runtime import stages

_MAX_FRAMES = 100_000  # 19 minutes at 22,050 Hz; only broken durations reach it


class PiperEngine:
    def __init__(self, model: Piper, bundle: Bundle, compute: Compute) -> None:
        self.model = model
        self.vocabulary_size = model.encoder.embedding.rows

    def generate(self, jobs: Sequence[Job]) -> Iterator[Event]:
        model = self.model
        options = [replace(model.config.defaults, **job.request.options) for job in jobs]
        duration_keys, prior_keys = zip(*(mx.random.split(job.key) for job in jobs), strict=True)
        ids, padding = pad_rows([mx.array([list(job.tokens.ids)], mx.int32) for job in jobs])
        noise = [
            mx.random.normal((1, len(job.tokens.ids), 2), key=key) * own.noise_w
            for job, own, key in zip(jobs, options, duration_keys, strict=True)
        ]
        hidden, priors = model.encoder(ids, padding)
        speakers = model.embed_speakers(mx.array([job.voice.speaker for job in jobs]))
        scales = mx.array([[own.length_scale / own.speed] for own in options])
        durations = np.ceil(np.array(mx.exp(model.durations(hidden, pad_rows(noise)[0], speakers, padding)) * scales))
        streams = []
        for row, job in enumerate(jobs):
            frames = _checked(durations[row, : len(job.tokens.ids)])
            yield Alignment(row, tuple((frames.cumsum() * model.vocoder.generator.hop).tolist()))
            token_of_frame = mx.array(np.repeat(np.arange(len(frames), dtype=np.int32), frames))
            sample = sample_prior(priors[row : row + 1, token_of_frame], options[row].noise_scale, prior_keys[row])
            stages.ended("encoder", sample)
            streams.append(self._decode(job, sample, None if speakers is None else speakers[row : row + 1]))
        yield from take_turns(jobs, streams)

    def _decode(self, job: Job, sample: mx.array, speaker: mx.array | None) -> Stream:
        flow, vocoder = self.model.flow, self.model.vocoder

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
