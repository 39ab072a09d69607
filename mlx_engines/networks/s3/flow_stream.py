"""CosyVoice's chunk-causal flow as a stream, in which no token is solved twice.

Every Euler step keeps each attention layer's keys and values, for both branches of guidance. At the released sizes in
float32 that is 180 MB for each second of prompt or speech in version 3, and 229 MB in version 2.
"""

import copy
import functools
from collections.abc import Iterable, Iterator

import mlx.core as mx
import numpy as np

from mlx_engines.errors import InputError
from mlx_engines.networks.s3.flow import FRAMES_PER_TOKEN, Flow
from mlx_engines.networks.s3.torch_noise import TorchGenerator
from mlx_engines.nn.chunked import ChunkCarry

MAX_FRAMES = 15_000  # of upstream's fixed noise
_BANDS = 80


@functools.cache
def fixed_noise() -> np.ndarray:
    """(1, frames, bands): upstream's `rand_noise`, from which every utterance starts."""
    return TorchGenerator(0).randn(_BANDS * MAX_FRAMES).reshape(1, _BANDS, MAX_FRAMES).swapaxes(1, 2)


class FlowStream:
    """Tokens go in by `push`, and their mel comes out of `solve`. How they are grouped changes nothing but rounding.

    A stream that has solved its prompt stands for a voice: each segment takes a `fork` of it.
    """

    def __init__(
        self,
        flow: Flow,
        prompt_tokens: Iterable[int],
        prompt_mel: mx.array,
        speaker: mx.array,
        *,
        chunk: int | None,
        steps: int,
    ) -> None:
        """`chunk` is in tokens. Without one, attention is global, and nothing is solved until the final call."""
        self._flow = flow
        self._chunk = chunk or MAX_FRAMES // FRAMES_PER_TOKEN
        self._prompt_mel = prompt_mel.astype(flow.speaker_proj.dtype)
        self._speaker = speaker.astype(flow.speaker_proj.dtype)
        self._encoding = ChunkCarry(self._chunk)
        self._steps = [ChunkCarry(self._chunk * FRAMES_PER_TOKEN) for _ in range(steps)]
        self._waiting: list[int] = []
        self.push(prompt_tokens)

    @property
    def missing(self) -> int:
        """How many more tokens `solve` needs for a chunk."""
        return max(0, self._chunk + self._flow.lookahead - len(self._waiting))

    @property
    def nbytes(self) -> int:
        """Of the caches, with what a fork shares."""
        return sum(x.nbytes for carry in (self._encoding, *self._steps) for x in carry.arrays())

    def fork(self) -> "FlowStream":
        """A stream that goes on from here. It shares this one's arrays, and changes none of them."""
        fork = copy.copy(self)
        fork._encoding = self._encoding.fork()
        fork._steps = [carry.fork() for carry in self._steps]
        return fork

    def push(self, tokens: Iterable[int]) -> None:
        waiting, limit = [*self._waiting, *tokens], MAX_FRAMES // FRAMES_PER_TOKEN
        if self._encoding.position + len(waiting) > limit:
            raise InputError(f"a segment and its voice's prompt have over {limit:,} speech tokens, the model's limit")
        self._waiting = waiting

    def solve(self, *, final: bool = False) -> Iterator[mx.array]:
        """Solves the whole chunks that wait, in one pass, or if `final` all that waits.

        Yields the evaluated state after each Euler step, without the prompt's frames. The last is their mel,
        (1, frames, bands). A stream that is left before then cannot go on.
        """
        flow, waiting = self._flow, self._waiting
        count = len(waiting) if final else (len(waiting) - flow.lookahead) // self._chunk * self._chunk
        if count <= 0:
            return
        start = self._encoding.position * FRAMES_PER_TOKEN
        span = slice(start, start + count * FRAMES_PER_TOKEN)
        for carry in (self._encoding, *self._steps):
            carry.final = final
        tokens, known = mx.array([waiting[: count + flow.lookahead]], mx.int32), self._prompt_mel[:, span]
        conditions = flow.conditions(tokens, known, self._speaker, self._encoding)
        mx.eval(conditions, self._encoding.arrays())
        self._encoding.position += count
        self._waiting = waiting[count:]
        states = flow.integrate(conditions, mx.array(fixed_noise()[:, span]), self._steps)
        for state, carry in zip(states, self._steps, strict=True):
            mx.eval(state, carry.arrays())
            carry.position = span.stop
            yield state[:, known.shape[1] :]
