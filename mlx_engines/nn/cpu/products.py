"""The product of a batch's few rows with a matrix that is stored by column.

MKL multiplies two rows in little more than the time that it takes to read the matrix. For more it repacks the matrix
first, which takes three times as long. So the rows go in pairs, over strips that stay in the processor's cache.
"""

import mlx.core as mx

_STRIP = 128  # inputs
_PAIRED = (4, 6, 8)  # rows; beyond these, repacking pays


def multiply_in_pairs(x: mx.array, matrix: mx.array) -> mx.array:
    """`x @ matrix`."""
    inputs, outputs = matrix.shape
    if x.size // inputs not in _PAIRED or inputs % _STRIP or x.dtype != mx.float32:
        return x @ matrix
    pairs = x.reshape(-1, 2, inputs // _STRIP, _STRIP).transpose(2, 0, 1, 3)
    return (pairs @ matrix.reshape(-1, 1, _STRIP, outputs)).sum(axis=0).reshape(*x.shape[:-1], outputs)
