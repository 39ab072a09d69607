"""From a model that generates codec frames one by one to chunks of audio."""

from collections.abc import Callable, Iterator
from itertools import islice

import mlx.core as mx

from mlx_engines.nn.streaming import Carry
from mlx_engines.notices import warn
from mlx_engines.runtime import stages


def decode_frames(
    frames: Iterator[mx.array],
    decode: Callable[[mx.array, Carry], mx.array],
    carry: Carry,
    sizes: Iterator[int],
    max_frames: int,
) -> Iterator[mx.array]:
    """Samples in chunks of the given sizes, with an empty array between frames so that a stream can be abandoned.

    A frame is (codebooks,). `decode` is a causal codec, from (1, frames, codebooks) to (1, samples).
    """
    nothing = mx.array([], mx.float32)  # needs no evaluation, so reading it never waits for the device

    def audio(waiting: list[mx.array]) -> mx.array:
        stages.ended("tokens", waiting)
        samples = decode(mx.stack(waiting)[None], carry)[0]
        mx.eval(samples, carry.held)
        stages.ended("codec")
        return samples

    waiting: list[mx.array] = []
    size = next(sizes)
    for count, frame in enumerate(islice(frames, max_frames), 1):
        if count == max_frames:
            warn(f"a sentence was cut off at {max_frames} frames; raise max_frames, shorten it, or try another seed")
        waiting.append(frame)
        if len(waiting) < size:
            yield nothing
        else:
            yield audio(waiting)
            waiting, size = [], next(sizes)
    if waiting:
        yield audio(waiting)
