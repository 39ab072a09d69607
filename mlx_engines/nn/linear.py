"""Linear layers and embeddings, whose matrices may stay quantised."""

import operator
from collections.abc import Callable
from dataclasses import replace

import mlx.core as mx
from mlx import nn

from mlx_engines.bundles.manifest import GROUP_SIZE
from mlx_engines.nn.weights import Packed, Weights


class Matrix(nn.Module):
    """`weight` is (outputs, inputs). A packed one has `scales` and `biases`, as in `mlx.nn`, and is frozen."""

    def __init__(self, weights: Weights, child: str = "weight") -> None:
        super().__init__()
        matrix = weights.matrix(child)
        self.bits: int | None = None
        self.kernel: Callable[[mx.array, mx.array], mx.array] = operator.matmul  # `nn.cpu` has another form
        if isinstance(matrix, Packed):
            self.weight = matrix.words
            self.scales = matrix.scales
            self.biases = matrix.biases
            self.bits = matrix.bits
            self.freeze()
        else:
            self.weight = matrix

    @property
    def dtype(self) -> mx.Dtype:
        return self.weight.dtype if self.bits is None else self.scales.dtype

    def expanded(self) -> mx.array:
        if self.bits is None:
            return self.weight
        return mx.dequantize(self.weight, self.scales, self.biases, GROUP_SIZE, self.bits)

    def unpack(self) -> None:
        """So that the matrix itself can be trained."""
        if self.bits is not None:
            self.weight, self.bits = self.expanded(), None
            del self.scales, self.biases

    def product(self, x: mx.array) -> mx.array:
        if self.bits is None:
            return self.kernel(x, self.weight.astype(x.dtype).T)
        scales, biases = self.scales.astype(x.dtype), self.biases.astype(x.dtype)
        return mx.quantized_matmul(x, self.weight, scales, biases, group_size=GROUP_SIZE, bits=self.bits)


class Linear(Matrix):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.output_dims, self.input_dims = weights.shape()
        self.bias = weights.optional("bias")

    def __call__(self, x: mx.array, *, biased: bool = True) -> mx.array:
        """A caller that passes `biased=False` adds the bias itself, in the kernel of its next elementwise step."""
        return add_bias(self.product(x), self.bias if biased else None)


class Embedding(Matrix):
    """MLX does not check indices, so callers keep ids under `rows`."""

    def __init__(self, weights: Weights, child: str = "weight") -> None:
        super().__init__(replace(weights, keeps_float16=False), child)  # its dtype is that of its output
        self.rows, self.dims = weights.shape(child)

    def __call__(self, ids: mx.array | slice) -> mx.array:
        """A slice is a view, where an array of ids takes a kernel for each tensor."""
        if self.bits is None:
            return self.weight[ids]
        return mx.dequantize(self.weight[ids], self.scales[ids], self.biases[ids], GROUP_SIZE, self.bits)

    def as_linear(self, x: mx.array) -> mx.array:
        """Each row's logit, for a model whose output layer is tied to its embedding."""
        return self.product(x)


def optional_linear(weights: Weights, child: str) -> Linear | None:
    return Linear(weights / child) if child in weights else None


def add_bias(x: mx.array, bias: mx.array | None) -> mx.array:
    return x if bias is None else x + bias.astype(x.dtype)
