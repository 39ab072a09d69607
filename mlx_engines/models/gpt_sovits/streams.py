"""A segment's audio from either of SoVITS's decoders, in chunks."""

from collections.abc import Iterator

import mlx.core as mx

from mlx_engines.contract.events import Chunk, Event, Progress
from mlx_engines.contract.job import Request
from mlx_engines.generation.chunks import read_samples, stream_latents
from mlx_engines.models.gpt_sovits.config import Options
from mlx_engines.models.gpt_sovits.decoders import MelDecoder, VitsDecoder
from mlx_engines.networks.vits.decoder import sample_prior
from mlx_engines.nn.streaming import Carry, chunk_spans
from mlx_engines.runtime import stages


def stream_vits(
    decoder: VitsDecoder, hidden: mx.array, voice: mx.array, request: Request, options: Options, key: mx.array
) -> Iterator[Event]:
    sample = sample_prior(decoder.prior_proj(hidden), options.noise_scale, key)
    sizes = request.chunk_sizes(lookahead=decoder.flow.lookahead + decoder.vocoder.generator.lookahead)
    chunks = stream_latents(lambda span, carry: decoder(sample[:, span], carry, voice), sample.shape[1], sizes)
    return map(Chunk, chunks)


def stream_mel(
    decoder: MelDecoder, features: mx.array, prompt: mx.array, request: Request, options: Options, key: mx.array
) -> Iterator[Event]:
    """Each window of mel frames is sampled after a prompt of known ones, and goes to the vocoder at once."""
    config, known, carry = decoder.config, prompt.shape[1], Carry()
    modulations = decoder.modulations(options.steps or config.steps)
    guidance = config.guidance if options.guidance is None else options.guidance
    sizes = request.chunk_sizes(lookahead=decoder.vocoder.generator.lookahead)
    window = min(config.window - known, config.fresh)
    carried = min(config.carried, known)
    for start in range(0, features.shape[1], window):
        key, window_key = mx.random.split(key)
        fresh = features[:, start : start + window]
        for mel in decoder.solve(fresh, prompt, modulations, guidance, window_key):
            mx.eval(mel)
            stages.ended("flow")
            yield Progress("flow")
        for span, last in chunk_spans(mel.shape[1], sizes):
            carry.final = last and start + window >= features.shape[1]
            yield Chunk(read_samples(decoder(mel[:, span].astype(mx.float32), carry), carry, "vocoder"))
        # v3's window can be two frames shorter than its first prompt; the later prompts then are too.
        tail = mx.concatenate([mel, fresh], axis=-1)[:, -carried:]
        prompt = mx.concatenate([prompt[:, : known - carried], tail], axis=1)
