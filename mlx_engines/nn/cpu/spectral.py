"""A long, wide convolution by overlap-save, with each block's DFT as a matrix. It is a `conv.Kernel`.

Eleven taps take about as many multiplications as three would. Every step is a product that the BLAS computes.
"""

import functools
import math

import mlx.core as mx
import numpy as np

from mlx_engines.nn.cpu import convolutions

_SIZE = 32  # of a block
_TAPS = range(7, 17)  # with fewer, the transforms cost what they save
_FEWEST_CHANNELS, _FEWEST_POSITIONS = 64, 1024
_AT_ONCE = 2**19  # values of the input, so that their spectra stay in the processor's cache


def convolve(x: mx.array, weight: mx.array, dilation: int, groups: int) -> mx.array:
    outputs, taps, inputs = weight.shape
    is_large = inputs >= _FEWEST_CHANNELS and x.shape[1] >= _FEWEST_POSITIONS
    if not (is_large and taps in _TAPS and groups == 1 and len(x) == 1 and x.dtype == mx.float32):
        return convolutions.convolve(x, weight, dilation, groups)
    of_signal, of_kernel, inverse = map(mx.array, _transforms(taps))
    products, kept = len(of_signal), len(inverse)
    kernels = (of_kernel @ weight.swapaxes(0, 1).reshape(taps, -1)).reshape(products, outputs, inputs).swapaxes(1, 2)
    # A dilated convolution is a plain one over every `dilation`th position, so those are one row here.
    length, hop, row = x.shape[1] - (taps - 1) * dilation, kept * dilation, dilation * inputs
    blocks = math.ceil(length / hop)
    step = math.ceil(blocks / math.ceil(x.size / _AT_ONCE))
    pieces = []
    for first in range(0, blocks, step):
        count = min(step, blocks - first)
        needed = count * hop + (taps - 1) * dilation
        span = x[0, first * hop : first * hop + needed]
        if len(span) < needed:
            span = mx.pad(span, [(0, needed - len(span)), (0, 0)])
        frames = mx.as_strided(span, (_SIZE, count, row), (row, kept * row, 1)).reshape(_SIZE, -1)
        spectra = (of_signal @ frames).reshape(products, -1, inputs) @ kernels
        piece = (inverse @ spectra.reshape(products, -1)).reshape(kept, count, -1).swapaxes(0, 1)
        mx.eval(piece)
        pieces.append(piece)
    return mx.concatenate(pieces).reshape(1, -1, outputs)[:, :length]


@functools.cache
def _transforms(taps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Matrices for which a block's valid outputs are `inverse @ ((of_signal @ block) * (of_kernel @ kernel))`.

    A complex product takes three real ones: (a + bi)(c + di) has the parts c(a + b) - b(c + d) and c(a + b) + a(d - c).
    """
    dft, bins = np.fft.rfft(np.eye(_SIZE), axis=0), np.eye(_SIZE // 2 + 1)
    a, b, c, d = dft.real, dft.imag, dft.real[:, :taps], -dft.imag[:, :taps]
    real, imaginary = (np.fft.irfft(unit * bins, axis=0)[: _SIZE - taps + 1] for unit in (1, 1j))
    inner = slice(1, -1)  # the outer bins are real
    return (
        np.concatenate([a + b, b[inner], a[inner]]).astype(np.float32),
        np.concatenate([c, (c + d)[inner], (d - c)[inner]]).astype(np.float32),
        np.hstack([real + imaginary, -real[:, inner], imaginary[:, inner]]).astype(np.float32),
    )
