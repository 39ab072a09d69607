"""From tokens or latents to chunks of audio. Each job has a `Carry` and chunk sizes of its own, so it decodes alone."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.contract.events import Chunk, Event, Progress
from mlx_engines.contract.job import Request
from mlx_engines.generation.loop import Row
from mlx_engines.nn.streaming import Carry, chunk_spans
from mlx_engines.notices import warn
from mlx_engines.runtime import stages


def read_samples(audio: mx.array, carry: Carry, stage: str) -> Samples:
    """(1, samples), on the host. What is carried is evaluated too, or its graph would hold every chunk."""
    mx.eval(audio, carry.held)
    stages.ended(stage)
    return np.array(audio, np.float32).reshape(-1)


def stream_latents(decode: Callable[[slice, Carry], mx.array], frames: int, sizes: Iterable[int]) -> Iterator[Samples]:
    """For a segment whose frames all exist. `decode` gives the samples that a span of them completes."""
    carry = Carry()
    for span, carry.final in chunk_spans(frames, sizes):
        yield read_samples(decode(span, carry), carry, "vocoder")


def decode_frames(
    steps: Iterable[Progress],
    row: Row,
    request: Request,
    decode: Callable[[mx.array, Carry], mx.array],
    carry: Carry | None = None,
) -> Iterator[Event]:
    """Runs the token loop `steps`, and decodes the row's frames as soon as they fill a chunk.

    `decode` is a causal codec, from (1, frames, codebooks) to (1, samples). Each chunk but the first is read a step
    later, so that the device has the next token to work on while the host takes the samples.
    """
    carry, done = carry or Carry(), 0
    queued: mx.array | None = None
    for progress in itertools.chain(steps, [None]):  # the last turn is for a chunk that the row's end cuts short
        if progress is not None:
            yield progress
        while row.outcome != "cancelled":
            if queued is not None:
                yield Chunk(read_samples(queued, carry, "codec"))
                queued = None
            end = done + (request.chunk if done else request.first_chunk)
            if done >= len(row.tokens) or (end > len(row.tokens) and row.outcome is None):
                break
            stages.ended("tokens")
            queued = decode(mx.array([row.tokens[done:end]], mx.int32), carry)
            mx.async_eval(queued, carry.held)
            stages.ended("codec", queued)
            is_first, done = done == 0, end
            if row.outcome is None and not is_first and len(row.tokens) < done + request.chunk:
                break
    if row.outcome == "limit":
        warn(f"a sentence was cut off at {row.limit} frames; raise max_frames, shorten it, or try another seed")
