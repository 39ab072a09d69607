"""What Magpie's decoding asks of a back end: MLX, or CoreML."""

from typing import NamedTuple, Protocol

import mlx.core as mx

from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.streaming import Carry


class DecoderOutput(NamedTuple):
    hidden: mx.array  # (batch, width)
    logits: mx.array  # (batch, slots, vocabulary), from the head that predicts all slots at once
    alignment: mx.array  # (batch, tokens): the cross-attention on each token of the text


class Backend(Protocol):
    """A guided row has two entries in the batch, the second without text or speaker.

    A step has one slot for each codebook of each frame that it makes, frame by frame. Ids are int32.
    """

    def prefill(self, ids: mx.array, speaker: mx.array, branches: int) -> DecoderCache:
        """One row's cache, with its encoded text, (1, tokens), and the context of its speaker, (1,)."""

    def step(self, codes: mx.array, prior: mx.array, cache: DecoderCache) -> DecoderOutput:
        """`codes` are the last step's, (batch, slots). `prior` is logarithmic, (batch, tokens)."""

    def new_local_cache(self) -> DecoderCache:
        """The local transformer's, for one step."""

    def local_step(self, slot: int, hidden: mx.array, previous: mx.array | None, cache: DecoderCache) -> mx.array:
        """One slot's logits, (batch, vocabulary). `previous` is the code of the slot before it, (batch,)."""

    def decode(self, codes: mx.array, carry: Carry) -> mx.array:
        """(1, frames, codebooks) to (1, samples)."""
