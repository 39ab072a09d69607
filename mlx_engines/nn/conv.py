"""Convolutions that stream. Kernels are (outputs, taps, inputs per group)."""

import math

import mlx.core as mx

from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

_TOO_LONG_FOR_CUDA = 128  # taps; on HuBERT's positions, cuDNN writes outside the workspace that MLX 0.32 gives it


class Conv1d:
    """Keeps the length: centred, or causal. Grouped when the kernel has fewer inputs than the signal."""

    def __init__(self, weights: Weights, *, dilation: int = 1, causal: bool = False) -> None:
        self.name = weights.name
        self.outputs, taps, _ = weights.shape()
        self.dilation = dilation
        span = (taps - 1) * dilation
        self.lookahead = 0 if causal else span // 2
        self.history = span - self.lookahead
        self.native = weights.form.native_convs and not (taps >= _TOO_LONG_FOR_CUDA and mx.cuda.is_available())
        self.kernel = weights.array() if self.native else _evaluated(weights.array().transpose(1, 0, 2))
        self.bias = weights.optional("bias")

    def __call__(self, x: mx.array, carry: Carry | None = None) -> mx.array:
        x = (carry or Carry(final=True)).window(self.name, x, self.history, self.lookahead)
        length = x.shape[1] - self.history - self.lookahead
        if length <= 0:
            return mx.zeros((x.shape[0], 0, self.outputs), x.dtype)
        groups = x.shape[2] // self.kernel.shape[2]
        if self.native:
            y = mx.conv1d(x, self.kernel, dilation=self.dilation, groups=groups)
        else:
            y = _sum_of_taps(x, self.kernel, self.dilation, groups)
        return y if self.bias is None else y + self.bias


class StridedConv1d:
    """Any stride and padding, over a whole signal: for encoders, which do not stream."""

    def __init__(
        self, weights: Weights, stride: int, padding: tuple[int, int], *, dilation: int = 1, pad_mode: str = "constant"
    ) -> None:
        self.kernel = weights.array()
        self.bias = weights.optional("bias")
        self.stride, self.padding, self.dilation, self.pad_mode = stride, padding, dilation, pad_mode

    def __call__(self, x: mx.array) -> mx.array:
        if any(self.padding):
            x = mx.pad(x, [(0, 0), self.padding, (0, 0)], mode=self.pad_mode)  # type: ignore[arg-type]
        y = mx.conv1d(x, self.kernel, self.stride, dilation=self.dilation, groups=x.shape[2] // self.kernel.shape[2])
        return y if self.bias is None else y + self.bias


class Conv2d:
    """Centred, over (batch, height, width, channels), with a square kernel."""

    def __init__(self, weights: Weights, stride: tuple[int, int] = (1, 1)) -> None:
        self.kernel, self.bias, self.stride = weights.array(), weights.optional("bias"), stride

    def __call__(self, x: mx.array) -> mx.array:
        y = mx.conv2d(x, self.kernel, self.stride, self.kernel.shape[1] // 2)
        return y if self.bias is None else y + self.bias


class ConvTranspose1d:
    """Multiplies the length by `stride`. The kernel's overhang is trimmed from both ends, or when causal the right."""

    def __init__(self, weights: Weights, stride: int, *, groups: int = 1, causal: bool = False) -> None:
        self.name = weights.name
        self.outputs, taps, inputs = weights.shape()
        self.stride, self.groups = stride, groups
        self.trim = 0 if causal else (taps - stride) // 2
        self.history = math.ceil(taps / stride) - 1
        self.lookahead = math.ceil(self.trim / stride)
        self.native = weights.form.native_convs
        kernel = mx.pad(weights.array(), [(0, 0), (0, -taps % stride), (0, 0)])
        if not self.native:
            # A plain convolution with one output per phase, which are then interleaved.
            by_phase = kernel.reshape(self.outputs, self.history + 1, stride, inputs)[:, ::-1]
            kernel = by_phase.transpose(1, 2, 0, 3)
        self.kernel = _evaluated(kernel)
        self.bias = weights.array("bias")

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        x = carry.window(self.name, x, self.history, self.lookahead if carry.final else 0)
        batch, frames = x.shape[0], x.shape[1] - self.history
        if frames <= 0:
            return mx.zeros((batch, 0, self.outputs), x.dtype)
        length = frames * self.stride
        if self.native:
            start = self.history * self.stride
            y = mx.conv_transpose1d(x, self.kernel, self.stride, groups=self.groups)[:, start : start + length]
        else:
            y = _sum_of_taps(x, self.kernel, 1, self.groups).reshape(batch, length, self.outputs)
        if carry.final and self.trim:
            y = y[:, : length - self.lookahead * self.stride + self.trim]
        return carry.skip(self.name, y, self.trim) + self.bias


def _sum_of_taps(x: mx.array, kernel: mx.array, dilation: int, groups: int) -> mx.array:
    """An unpadded convolution, as one product per tap. The kernel is (taps, [phases,] outputs, inputs per group)."""
    taps, *outputs, inputs = kernel.shape
    length = x.shape[1] - (taps - 1) * dilation
    spans = [slice(tap * dilation, tap * dilation + length) for tap in range(taps)]
    if groups == 1:
        matrices = mx.split(kernel.reshape(-1, inputs), taps)  # views, where `kernel[tap]` would be a copy
        y = x[:, spans[0]] @ matrices[0].T
        for tap in range(1, taps):
            y = mx.addmm(y, x[:, spans[tap]], matrices[tap].T)
        return mx.unflatten(y, -1, outputs)
    if inputs > 2:
        pieces = zip(mx.split(x, groups, axis=2), mx.split(kernel, groups, axis=-2), strict=True)
        return mx.concatenate([_sum_of_taps(piece, own, dilation, 1) for piece, own in pieces], axis=-1)
    # Groups this narrow are no work for BLAS. Products are vectorised only along channels that lie side by side.
    terms = []
    for index in range(inputs):
        lane, gains = mx.repeat(x[..., index::inputs], outputs[-1] // groups, axis=2), kernel[..., index]
        if inputs > 1:
            lane, gains = lane * 1, gains * 1  # copies, since `mx.contiguous` cannot be traced
        terms += [
            (lane[:, span, None] if len(outputs) > 1 else lane[:, span]) * gains[tap] for tap, span in enumerate(spans)
        ]
    return sum(terms[1:], terms[0])


def _evaluated(array: mx.array) -> mx.array:
    array = mx.contiguous(array)
    mx.eval(array)
    return array
