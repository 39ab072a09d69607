"""From tokens or latents to chunks of audio. Each row has a `Carry` and chunk sizes of its own, so it decodes alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import mlx.core as mx
import numpy as np

from mlx_engines.audio.clip import Samples
from mlx_engines.contract.events import Chunk, Event, Progress
from mlx_engines.contract.job import Job
from mlx_engines.generation.loop import Row
from mlx_engines.nn.streaming import Carry, chunk_spans
from mlx_engines.notices import warn
from mlx_engines.runtime import stages

Stream = Iterator[Samples | Progress]  # one row's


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


def take_turns(jobs: Sequence[Job], streams: Sequence[Stream]) -> Iterator[Event]:
    """The rows' streams, an item from each in turn."""
    running = dict(enumerate(streams))
    while running:
        for row, stream in list(running.items()):
            item = None if jobs[row].state.is_cancelled() else next(stream, None)
            if item is None:
                del running[row]
            else:
                yield item if isinstance(item, Progress) else Chunk(row, item)


def decode_frames(
    steps: Iterable[Progress],
    jobs: Sequence[Job],
    rows: Sequence[Row],
    decode: Callable[[mx.array, Carry], mx.array],
    carries: Sequence[Carry] | None = None,
) -> Iterator[Event]:
    """Runs the token loop `steps`, and decodes each row's frames as soon as they fill a chunk.

    `decode` is a causal codec, from (1, frames, codebooks) to (1, samples).
    """
    carries = carries or [Carry() for _ in rows]
    decoded = dict.fromkeys(range(len(rows)), 0)
    for progress in steps:
        yield progress
        for index, done in list(decoded.items()):
            row, request = rows[index], jobs[index].request
            if row.outcome == "limit":
                warn(f"a sentence was cut off at {row.limit} frames; raise max_frames, shorten it, or try another seed")
            while row.outcome != "cancelled" and done < len(row.tokens):
                end = done + (request.chunk if done else request.first_chunk)
                if end > len(row.tokens) and row.outcome is None:
                    break
                stages.ended("tokens")
                audio = decode(mx.array([row.tokens[done:end]], mx.int32), carries[index])
                decoded[index] = done = end
                yield Chunk(index, read_samples(audio, carries[index], "codec"))
            if row.outcome is not None:
                del decoded[index]
