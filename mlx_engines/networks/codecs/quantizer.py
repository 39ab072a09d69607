"""Residual vector quantisation, both ways. Codes are int32 (batch, time, codebooks)."""

from collections.abc import Callable

import mlx.core as mx

from mlx_engines.nn.layers import Linear
from mlx_engines.nn.weights import Weights


class ResidualQuantizer:
    """Tensors: `books.N.vectors`; and optional projections, `input` and `output`, around each book or around all.

    With `cosine`, the nearest vector is the nearest in direction, as in DAC.
    """

    def __init__(self, weights: Weights, *, cosine: bool = False) -> None:
        self.input, self.output = _projection(weights, "input"), _projection(weights, "output")
        self.books = [_Codebook(book, cosine) for book in weights / "books"]

    def decode(self, codes: mx.array) -> mx.array:
        first, *others = (book.decode(codes[..., index]) for index, book in enumerate(self.books))
        return self.output(sum(others, first))

    def encode(self, x: mx.array) -> mx.array:
        rest, codes = self.input(x), []
        for book in self.books:
            codes.append(book.encode(rest))
            rest = rest - book.decode(codes[-1])
        return mx.stack(codes, axis=-1)


class _Codebook:
    def __init__(self, weights: Weights, cosine: bool) -> None:
        self.input, self.output = _projection(weights, "input"), _projection(weights, "output")
        self.vectors = weights.array("vectors")
        self.cosine = cosine

    def decode(self, codes: mx.array) -> mx.array:
        return self.output(self.vectors[codes])

    def encode(self, x: mx.array) -> mx.array:
        products, squares = self.input(x) @ self.vectors.T, mx.square(self.vectors).sum(axis=-1)
        nearness = products * mx.rsqrt(mx.maximum(squares, 1e-24)) if self.cosine else products - squares / 2
        return mx.argmax(nearness, axis=-1).astype(mx.int32)


def _projection(weights: Weights, name: str) -> Callable[[mx.array], mx.array]:
    return Linear(weights / name) if name in weights else lambda x: x
