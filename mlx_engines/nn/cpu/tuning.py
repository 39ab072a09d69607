"""Giving a network's layers the kernels and the memory layout that are fastest on a CPU."""

import sys

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation
from mlx_engines.nn.attention import Attention
from mlx_engines.nn.conv import Conv1d, ConvTranspose1d, WholeSignalConv1d
from mlx_engines.nn.cpu import convolutions, long_signals, spectral
from mlx_engines.nn.cpu.activations import by_polynomial
from mlx_engines.nn.cpu.attention import blockwise_attention
from mlx_engines.nn.cpu.products import multiply_in_pairs
from mlx_engines.nn.decoder import CausalStack
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.norm import Moments
from mlx_engines.runtime import blas

_STRIP = 128


def tune(network: nn.Module) -> None:
    """Leave this out to take gradients: the polynomials build floats from bits, which has no derivative."""
    for layer in network.modules():
        if isinstance(layer, Conv1d | ConvTranspose1d):
            convolve_by_taps(layer)
        if sys.platform == "linux":
            _tune_for_linux(layer)


def convolve_by_taps(conv: Conv1d | ConvTranspose1d) -> None:
    conv.kernel = convolutions.convolve if isinstance(conv, Conv1d) else convolutions.convolve_transposed
    # The same array, laid out so that each tap's matrix is contiguous.
    conv.weight = mx.contiguous(conv.weight.swapaxes(0, 1)).swapaxes(0, 1)


def _tune_for_linux(layer: nn.Module) -> None:
    if isinstance(layer, Activation):
        layer.function = by_polynomial(layer.function)
    elif isinstance(layer, WholeSignalConv1d):
        layer.kernel = spectral.convolve
    elif isinstance(layer, Moments):
        layer.kernel = long_signals.moments
    elif isinstance(layer, Attention):
        layer.kernel = blockwise_attention
    elif isinstance(layer, CausalStack) and layer.stepwise:
        for part in layer.modules():
            if isinstance(part, Linear) and part.bits is None and part.output_dims > part.input_dims:
                _store_by_column(part)


def _store_by_column(linear: Linear) -> None:
    """BLAS reads a matrix fastest along its longer side. Transposing in strips stays within the processor's cache."""
    strips = [linear.weight[row : row + _STRIP].T for row in range(0, linear.output_dims, _STRIP)]
    linear.weight = mx.concatenate(strips, axis=1).T
    if blas.preload() == "MKL":
        linear.kernel = multiply_in_pairs
