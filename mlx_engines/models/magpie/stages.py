"""What the generation loop asks of a back end."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import mlx.core as mx

from mlx_engines.nn.attention import Cache
from mlx_engines.nn.streaming import Carry

# Each decoder layer's keys and values for the text: (branches, heads, tokens, width).
Memory = Sequence[tuple[mx.array, mx.array]]


class Step(NamedTuple):
    hidden: mx.array  # (branches, width)
    logits: mx.array  # (branches, slots, vocabulary), from the head that predicts all slots at once
    alignment: mx.array  # (tokens,): where in the text the first branch attends


class Stages(Protocol):
    """There are two branches under guidance, the second without text or speaker, and otherwise one.

    A step has one slot for each codebook of each frame that it makes, frame by frame. Ids are int32.
    """

    def new_caches(self) -> Sequence[Cache]:
        """The decoder's, for one segment."""

    def new_local_caches(self) -> Sequence[Cache]:
        """The local transformer's, for one step."""

    def encode(self, ids: mx.array, branches: int) -> Memory:
        """`ids` is (1, tokens)."""

    def prefill(self, speaker: mx.array, memory: Memory, caches: Sequence[Cache]) -> None:
        """Puts the context of `speaker`, which is (1,), into the caches."""

    def step(
        self, codes: mx.array, position: mx.array, memory: Memory, prior: mx.array, caches: Sequence[Cache]
    ) -> Step:
        """`codes` is the last step's, (slots,). `position` is (1,). `prior` is logarithmic, (tokens,)."""

    def local_step(self, slot: int, hidden: mx.array, previous: mx.array | None, caches: Sequence[Cache]) -> mx.array:
        """One slot's logits, (branches, vocabulary). `previous` is the code of the slot before it, (1,)."""

    def decode(self, codes: mx.array, carry: Carry) -> mx.array:
        """(1, frames, codebooks) to (1, samples)."""
