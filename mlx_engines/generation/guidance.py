"""Classifier-free guidance, with both branches in one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import mlx.core as mx


def guide(conditioned: mx.array, unconditioned: mx.array, strength: float | mx.array) -> mx.array:
    """A strength of 0 is no guidance; a scale of `s`, as some models state it, is a strength of `s - 1`."""
    return conditioned + strength * (conditioned - unconditioned)


@dataclass(frozen=True)
class Branches:
    """How rows lie along a batch's first axis. A guided row has two entries there, the conditioned one first."""

    strengths: tuple[float, ...]  # of each row's guidance

    @property
    def entries(self) -> list[range]:
        """Of each row."""
        counts = [2 if strength else 1 for strength in self.strengths]
        return [range(end - count, end) for count, end in zip(counts, accumulate(counts), strict=True)]

    def spread(self, rows: Sequence[mx.array]) -> mx.array:
        """Each row's (1, ...) array, given to all its branches."""
        shared = zip(rows, self.entries, strict=True)
        return mx.concatenate([mx.broadcast_to(x, (len(own), *x.shape[1:])) for x, own in shared])

    def guide(self, logits: mx.array) -> list[mx.array]:
        """Each row's guided logits, (1, ...)."""
        branches = [logits] if len(logits) == 1 else mx.split(logits, len(logits))
        return [
            guide(branches[own[0]], branches[own[1]], strength) if strength else branches[own[0]]
            for strength, own in zip(self.strengths, self.entries, strict=True)
        ]
