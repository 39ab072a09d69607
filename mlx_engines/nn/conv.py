"""Convolutions. Weights are (outputs, taps, inputs per group)."""

import math
from collections.abc import Callable

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.linear import add_bias
from mlx_engines.nn.streaming import Carry, with_zeros
from mlx_engines.nn.weights import Weights

# (x, weight, dilation or stride, groups), without padding. `nn.cpu` has other forms of both kernels.
Kernel = Callable[[mx.array, mx.array, int, int], mx.array]


def _convolve(x: mx.array, weight: mx.array, dilation: int, groups: int) -> mx.array:
    return mx.conv1d(x, weight, dilation=dilation, groups=groups)


def _convolve_transposed(x: mx.array, weight: mx.array, stride: int, groups: int) -> mx.array:
    """`stride` positions for each input that has its whole history before it."""
    history = math.ceil(weight.shape[1] / stride) - 1
    return mx.conv_transpose1d(x, weight, stride, groups=groups)[:, history * stride : x.shape[1] * stride]


class Conv1d(nn.Module):
    """Keeps the length, centred or causal, and streams. It is grouped if the weight has fewer inputs than `x`."""

    def __init__(self, weights: Weights, *, dilation: int = 1, causal: bool = False, ahead: bool = False) -> None:
        """`ahead` is the reverse of `causal`: it reads later positions, and no earlier one."""
        super().__init__()
        self.name = weights.name
        self.weight = weights.array()
        self.bias = weights.optional("bias")
        self.dilation = dilation
        span = (self.weight.shape[1] - 1) * dilation
        self.lookahead = span if ahead else 0 if causal else span // 2
        self.history = span - self.lookahead
        self.kernel: Kernel = _convolve
        self.pads_in_kernel = False  # a GPU's convolution reads zeros beyond the ends, which saves a copy

    def __call__(self, x: mx.array, carry: Carry | None = None, *, biased: bool = True) -> mx.array:
        x, zeros = (carry or Carry(final=True)).context(self.name, x, self.history, self.lookahead)
        weight = self.weight.astype(x.dtype)
        if x.shape[1] + sum(zeros) <= self.history + self.lookahead:
            return mx.zeros((x.shape[0], 0, weight.shape[0]), x.dtype)
        groups = x.shape[2] // weight.shape[2]
        # Metal's depthwise kernel takes no padding.
        if self.pads_in_kernel and groups == 1 and any(zeros):
            y = mx.conv_general(x, weight, padding=([zeros[0]], [zeros[1]]), kernel_dilation=self.dilation)
        else:
            y = self.kernel(with_zeros(x, zeros), weight, self.dilation, groups)
        return add_bias(y, self.bias if biased else None)


class WholeSignalConv1d(Conv1d):
    """One that never streams, so that `nn.cpu` may compute it in a way whose rounding depends on where it is cut."""


class ConvTranspose1d(nn.Module):
    """Multiplies the length by `stride`, and streams. It trims the overhang from both ends, or if causal the right."""

    def __init__(self, weights: Weights, stride: int, *, groups: int = 1, causal: bool = False) -> None:
        super().__init__()
        self.name = weights.name
        self.weight = weights.array()
        self.bias = weights.array("bias")
        self.stride = stride
        self.groups = groups
        taps = self.weight.shape[1]
        self.trim = 0 if causal else (taps - stride) // 2
        self.history = math.ceil(taps / stride) - 1
        self.lookahead = math.ceil(self.trim / stride)
        self.kernel: Kernel = _convolve_transposed

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        x = carry.window(self.name, x, self.history, self.lookahead if carry.final else 0)
        if x.shape[1] <= self.history:
            return mx.zeros((x.shape[0], 0, self.weight.shape[0]), x.dtype)
        y = self.kernel(x, self.weight.astype(x.dtype), self.stride, self.groups)
        if carry.final and self.trim:
            y = y[:, : y.shape[1] - self.lookahead * self.stride + self.trim]
        return add_bias(carry.skip(self.name, y, self.trim), self.bias)


class StridedConv1d(nn.Module):
    """Any stride and zero padding, over a whole signal: for encoders, which do not stream."""

    def __init__(self, weights: Weights, stride: int, padding: tuple[int, int] = (0, 0)) -> None:
        super().__init__()
        self.weight = weights.array()
        self.bias = weights.optional("bias")
        self.stride = stride
        self.padding = padding

    def __call__(self, x: mx.array) -> mx.array:
        if any(self.padding):
            x = mx.pad(x, [(0, 0), self.padding, (0, 0)])
        groups = x.shape[2] // self.weight.shape[2]
        return add_bias(mx.conv1d(x, self.weight.astype(x.dtype), self.stride, groups=groups), self.bias)


class Conv2d(nn.Module):
    """Centred, over (batch, height, width, channels), with a square kernel."""

    def __init__(self, weights: Weights, stride: tuple[int, int] = (1, 1)) -> None:
        super().__init__()
        self.weight = weights.array()
        self.bias = weights.optional("bias")
        self.stride = stride

    def __call__(self, x: mx.array) -> mx.array:
        return add_bias(mx.conv2d(x, self.weight.astype(x.dtype), self.stride, self.weight.shape[1] // 2), self.bias)
