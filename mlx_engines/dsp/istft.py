"""The second half of an inverse STFT, as a stream: windowing and overlap-add."""

import math

import mlx.core as mx
import numpy as np

from mlx_engines.dsp.spectrum import hann
from mlx_engines.nn.streaming import Carry

_LEAST_OVERLAP = 0.1  # inside an utterance, the squared windows add up to more than this


def overlap_add(name: str, frames: mx.array, hop: int, carry: Carry, *, masked: bool = False) -> mx.array:
    """(batch, count, size) inverse transforms to (batch, samples), as `torch.istft` joins centred Hann frames.

    `masked` is for an export, whose carry zeroes the frames outside the utterance: samples there stay finite.
    """
    batch, count, size = frames.shape
    layers = math.ceil(size / hop)
    window = mx.array(hann(size))
    # The squared window travels as one more row, so that its sum is right at both ends of the stream.
    rows = mx.concatenate([frames * window, mx.broadcast_to(window * window, (1, count, size))])
    if size % hop:
        rows = mx.pad(rows, [(0, 0), (0, 0), (0, layers * hop - size)])
    rows = carry.window(name, rows, layers - 1, layers - 1 if carry.final else 0)
    length = rows.shape[1] - layers + 1
    shares = [rows[:, layers - 1 - i : layers - 1 - i + length, i * hop : (i + 1) * hop] for i in range(layers)]
    total = sum(shares[1:], shares[0]).reshape(batch + 1, length * hop)
    if carry.final:
        total = total[:, : total.shape[1] - (layers * hop - size // 2)]
    total = carry.skip(name, total, size // 2)
    return total[:batch] / (mx.maximum(total[batch:], _LEAST_OVERLAP) if masked else total[batch:])


def dft_matrices(size: int) -> tuple[mx.array, mx.array]:
    """The Hann-windowed real transform and the plain inverse, with a spectrum's real parts before its imaginary.

    For frames of a few samples, a product is cheaper than an FFT, and CoreML has it.
    """
    forward = np.fft.rfft(np.diag(hann(size).astype(np.float64)))
    bins = np.eye(size // 2 + 1)
    inverse = np.fft.irfft(np.concatenate([bins, 1j * bins]))
    return mx.array(np.hstack([forward.real, forward.imag]).astype(np.float32)), mx.array(inverse.astype(np.float32))
