"""Convolutions as one matrix product for each tap, which the BLAS computes. Both are `conv.Kernel`s."""

import mlx.core as mx


def convolve(x: mx.array, weight: mx.array, dilation: int, groups: int) -> mx.array:
    taps = weight.shape[1]
    length = x.shape[1] - (taps - 1) * dilation
    spans = [slice(tap * dilation, tap * dilation + length) for tap in range(taps)]
    return _sum_of_taps(x, weight.swapaxes(0, 1), spans, groups)


def convolve_transposed(x: mx.array, weight: mx.array, stride: int, groups: int) -> mx.array:
    """A plain convolution with an output for each of `stride` phases, which are then interleaved."""
    outputs, taps, inputs = weight.shape
    by_tap = weight.swapaxes(0, 1)
    if taps % stride:
        by_tap = mx.concatenate([by_tap, mx.zeros((-taps % stride, outputs, inputs), weight.dtype)])
    by_phase = by_tap.reshape(-1, stride, outputs, inputs)
    length = x.shape[1] - len(by_phase) + 1
    spans = [slice(start, start + length) for start in reversed(range(len(by_phase)))]
    return _sum_of_taps(x, by_phase, spans, groups).reshape(x.shape[0], length * stride, outputs)


def _sum_of_taps(x: mx.array, kernel: mx.array, spans: list[slice], groups: int) -> mx.array:
    """The kernel is (taps, [phases,] outputs, inputs per group). Each tap multiplies its span of positions."""
    taps, *outputs, inputs = kernel.shape
    if groups == 1:
        matrices = mx.split(kernel.reshape(-1, inputs).T, taps, axis=1)  # views, where `kernel[tap]` would be a copy
        y = x[:, spans[0]] @ matrices[0]
        for tap in range(1, taps):
            y = mx.addmm(y, x[:, spans[tap]], matrices[tap])
        return mx.unflatten(y, -1, outputs)
    if inputs > 2 and len(outputs) == 1:  # the groups are a batch, which saves an operation for each group and tap
        by_group = mx.unflatten(x, 2, (groups, inputs)).swapaxes(1, 2)
        x = by_group.flatten(2).reshape(by_group.shape)  # a compact copy, which BLAS reads twice as fast
        matrices = mx.split(kernel.reshape(taps * groups, -1, inputs).swapaxes(1, 2), taps)
        y = x[:, :, spans[0]] @ matrices[0]
        for tap in range(1, taps):
            y = mx.addmm(y, x[:, :, spans[tap]], matrices[tap])
        return y.swapaxes(1, 2).flatten(2)
    if inputs > 2:
        pieces = zip(mx.split(x, groups, axis=2), mx.split(kernel, groups, axis=-2), strict=True)
        return mx.concatenate([_sum_of_taps(piece, own, spans, 1) for piece, own in pieces], axis=-1)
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
