"""Residual vector quantisation, both ways. Codes are int32 (batch, time, codebooks)."""

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation, total
from mlx_engines.nn.linear import Linear, optional_linear
from mlx_engines.nn.weights import Weights


class ResidualQuantizer(nn.Module):
    """Projections are optional, around each codebook or around all.

    With `cosine`, the nearest vector is the nearest in direction, as in DAC.
    """

    def __init__(self, weights: Weights, *, cosine: bool = False) -> None:
        super().__init__()
        self.in_proj = optional_linear(weights, "input")
        self.out_proj = optional_linear(weights, "output")
        self.codebooks = [Codebook(codebook, cosine) for codebook in weights / "books"]
        self.total = Activation(total)

    def decode(self, codes: mx.array) -> mx.array:
        vectors = [codebook.decode(codes[..., index]) for index, codebook in enumerate(self.codebooks)]
        return _projected(self.total(*vectors) if vectors[1:] else vectors[0], self.out_proj)

    def encode(self, x: mx.array) -> mx.array:
        residual = _projected(x, self.in_proj)
        codes = []
        for codebook in self.codebooks:
            codes.append(codebook.encode(residual))
            residual = residual - codebook.decode(codes[-1])
        return mx.stack(codes, axis=-1)


class Codebook(nn.Module):
    def __init__(self, weights: Weights, cosine: bool) -> None:
        super().__init__()
        self.in_proj = optional_linear(weights, "input")
        self.out_proj = optional_linear(weights, "output")
        self.vectors = weights.array("vectors")
        self.cosine = cosine

    def decode(self, codes: mx.array) -> mx.array:
        return _projected(self.vectors[codes], self.out_proj)

    def encode(self, x: mx.array) -> mx.array:
        vectors = self.vectors.astype(mx.float32)
        products = _projected(x, self.in_proj) @ vectors.T
        squares = mx.square(vectors).sum(axis=-1)
        nearness = products * mx.rsqrt(mx.maximum(squares, 1e-24)) if self.cosine else products - squares / 2
        return mx.argmax(mx.stop_gradient(nearness), axis=-1).astype(mx.int32)


def _projected(x: mx.array, projection: Linear | None) -> mx.array:
    return x if projection is None else projection(x)
