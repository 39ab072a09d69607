"""Transposed convolutions by phase. Metal would stuff the input with zeros, and do `stride` times the work."""

import mlx.core as mx


def convolve_transposed_in_groups(x: mx.array, weight: mx.array, stride: int, groups: int) -> mx.array:
    """A `conv.Kernel`: a plain convolution with an output for each phase. Such weights are small enough to copy."""
    outputs, taps, inputs = weight.shape
    if taps % stride:
        weight = mx.pad(weight, [(0, 0), (0, -taps % stride), (0, 0)])
    by_phase = mx.contiguous(mx.unflatten(weight, 1, (-1, stride))[:, ::-1].swapaxes(1, 2))
    y = mx.conv1d(x, by_phase.reshape(outputs * stride, -1, inputs), groups=groups)
    return mx.contiguous(mx.unflatten(y, 2, (outputs, stride)).swapaxes(2, 3)).flatten(1, 2)
