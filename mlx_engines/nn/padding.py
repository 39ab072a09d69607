"""Ragged batches: whole signals of different lengths, padded on the right."""

from collections.abc import Sequence

import mlx.core as mx

from mlx_engines.nn.streaming import Carry


class Padding(Carry):
    """Which positions of a batch are real. What a layer gives at the others is finite, but means nothing.

    Convolutions take it as their `Carry`, and then see zeros after each row's end, as they would with that row alone.
    """

    by_layer = True

    def __init__(self, lengths: Sequence[int]) -> None:
        super().__init__(final=True)
        self.lengths = tuple(lengths)

    def valid(self, positions: int) -> mx.array:
        """(batch, positions). A signal that has been upsampled has a multiple of the longest row's positions."""
        factor, rest = divmod(positions, max(self.lengths))
        if rest:
            raise ValueError(f"{positions} positions are no multiple of the longest row's {max(self.lengths)}")
        return mx.arange(positions) < mx.array([length * factor for length in self.lengths])[:, None]

    def window(self, name: str, x: mx.array, left: int, right: int) -> mx.array:
        return super().window(name, zero_padded(x, self) if right else x, left, right)

    def skip(self, name: str, x: mx.array, count: int) -> mx.array:
        return x[:, count:]


def pad_rows(rows: Sequence[mx.array]) -> tuple[mx.array, Padding | None]:
    """Arrays of (1, time, ...) as one batch. There is no padding if they are all as long."""
    lengths = [row.shape[1] for row in rows]
    if min(lengths) == max(lengths):
        return mx.concatenate(list(rows)), None
    padded = [mx.pad(row, [(0, 0), (0, max(lengths) - row.shape[1]), *[(0, 0)] * (row.ndim - 2)]) for row in rows]
    return mx.concatenate(padded), Padding(lengths)


def split_rows(x: mx.array, padding: Padding | None) -> list[mx.array]:
    """The inverse of `pad_rows`."""
    lengths = [x.shape[1]] * len(x) if padding is None else padding.lengths
    factor = x.shape[1] // max(lengths)
    return [x[index : index + 1, : length * factor] for index, length in enumerate(lengths)]


def zero_padded(x: mx.array, padding: Padding | None) -> mx.array:
    return x if padding is None else mx.where(padding.valid(x.shape[1])[..., None], x, 0)


def key_mask(padding: Padding | None, positions: int) -> mx.array | None:
    """For attention: (batch, 1, 1, positions), true at the real keys."""
    return None if padding is None else padding.valid(positions)[:, None, None]


def tiled(padding: Padding | None, copies: int) -> Padding | None:
    """For a batch that is repeated, as it is for the branches of guidance."""
    return None if padding is None else Padding(padding.lengths * copies)
