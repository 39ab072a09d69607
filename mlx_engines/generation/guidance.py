"""Classifier-free guidance, with both branches in one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import mlx.core as mx

from mlx_engines.generation.sampling import runs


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

    def repeat(self, x: mx.array) -> mx.array:
        """`spread`, for rows that are one array."""
        parts = [mx.repeat(x[rows], 2, axis=0) if strength else x[rows] for strength, rows in runs(self.strengths)]
        return mx.concatenate(parts)

    def entries_of(self, rows: slice) -> slice:
        entries = self.entries[rows]
        return slice(entries[0].start, entries[-1].stop)

    def guide(self, logits: mx.array) -> mx.array:
        """The rows' guided logits, in float32."""
        parts = []
        for strength, rows in runs(self.strengths):
            own = logits[self.entries_of(rows)].astype(mx.float32)
            parts.append(guide(own[0::2], own[1::2], strength) if strength else own)
        return mx.concatenate(parts)
