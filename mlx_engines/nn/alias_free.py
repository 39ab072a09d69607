"""BigVGAN's anti-aliased activation: upsample by two, activate, and downsample, each through one low-pass filter."""

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.nn.activations import Activation
from mlx_engines.nn.streaming import Carry, Stretch

REACH = 5  # positions that an output depends on, to each side
_TAPS = 12
_BLOCK = 16  # positions at the input's rate in one matrix product

Bound = int | mx.array  # a position: one for all rows, or (batch, 1, 1)


def low_pass() -> np.ndarray:
    """A sinc that keeps half the band, under Kaiser's window for a transition 0.6 of the band wide."""
    attenuation = 2.285 * (_TAPS // 2 - 1) * np.pi * 1.2 + 7.95  # in dB
    taps = np.kaiser(_TAPS, 0.1102 * (attenuation - 8.7)) * np.sinc((np.arange(_TAPS) - (_TAPS - 1) / 2) / 2)
    return np.asarray(taps / taps.sum())


def _banded(tap_numbers: np.ndarray) -> np.ndarray:
    return np.where((tap_numbers >= 0) & (tap_numbers < _TAPS), low_pass().take(tap_numbers, mode="clip"), 0)


# Each is (a block's outputs, its window's inputs). A window starts that many inputs before its block.
_UP_MARGIN, _DOWN_MARGIN = 3, 5
_UP = 2 * _banded(np.arange(2 * _BLOCK)[:, None] + _DOWN_MARGIN - 2 * np.arange(-_UP_MARGIN, _BLOCK + _UP_MARGIN))
_DOWN = _banded(np.arange(2 * (_BLOCK + _DOWN_MARGIN)) - 2 * np.arange(_BLOCK)[:, None])


class AliasFree(nn.Module):
    """It streams. Beyond a signal's ends, both filters see its first or last value repeated.

    Each filter is a gather and a banded matrix product. The gather also pads, and the product is several times faster
    on a CPU than a depthwise convolution.
    """

    def __init__(self, name: str, activation: Activation) -> None:
        super().__init__()
        self.name = name
        self.activation = activation
        self._up = mx.array(_UP, mx.float32)
        self._down = mx.array(_DOWN, mx.float32)

    def __call__(self, x: mx.array, carry: Carry, bias: mx.array | None = None) -> mx.array:
        """`bias` is what the layer before left out. The filter passes a constant unchanged, so it is added later."""
        if carry.by_layer:
            # Such a carry pads with zeros. Ones that pass through it show where the signal is.
            real = carry.window(f"{self.name}.real", mx.ones((len(x), x.shape[1], 1)), REACH, REACH)
            x = carry.window(self.name, x, REACH, REACH)
            first = mx.argmax(real, axis=1, keepdims=True).astype(mx.int32)
            count = mx.maximum(real.sum(axis=1, keepdims=True), 1).astype(mx.int32)
            return self._between(x, bias, range(REACH, x.shape[1] - REACH), first, first + count)
        if not isinstance(carry, Stretch):
            return carry.overlap(self.name, lambda x, stretch: self(x, stretch, bias), x, REACH, REACH)
        wanted = range(0 if carry.first else REACH, x.shape[1] - (0 if carry.final else REACH))
        return self._between(x, bias, wanted, 0, x.shape[1])

    def _between(self, x: mx.array, bias: mx.array | None, wanted: range, start: Bound, stop: Bound) -> mx.array:
        """The output at the wanted positions of `x`, whose signal runs from `start` to `stop`."""
        if not wanted:
            return x[:, :0]
        doubled = _filtered(x, self._up, range(-_UP_MARGIN, x.shape[1] - _UP_MARGIN, _BLOCK), start, stop)
        windows = range(2 * wanted.start - _DOWN_MARGIN, 2 * wanted.stop - _DOWN_MARGIN, 2 * _BLOCK)
        y = _filtered(self.activation.after_bias(doubled, bias), self._down, windows, 2 * start, 2 * stop)
        return y[:, : len(wanted)]


def _filtered(x: mx.array, matrix: mx.array, windows: range, start: Bound, stop: Bound) -> mx.array:
    """`matrix` times the window that begins at each of those positions, joined."""
    batch, length, channels = x.shape
    places = np.array(windows, np.int32)[:, None] + np.arange(matrix.shape[1], dtype=np.int32)
    offsets = np.arange(batch, dtype=np.int32)[:, None, None] * length
    if isinstance(start, int) and isinstance(stop, int):
        rows = mx.array(places.clip(start, stop - 1) + offsets)
    else:
        rows = mx.clip(mx.array(places), start, stop - 1) + mx.array(offsets)
    return (matrix.astype(x.dtype) @ x.flatten(0, 1)[rows.flatten(0, 1)]).reshape(batch, -1, channels)
