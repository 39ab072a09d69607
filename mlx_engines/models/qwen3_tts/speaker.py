"""The speaker encoder of the Base models: ECAPA-TDNN without batch norms, over a log-mel spectrum."""

from collections.abc import Mapping
from typing import Any

import mlx.core as mx
import numpy as np

from mlx_engines.dsp.spectrum import mel_filters, power, stft
from mlx_engines.nn.activations import tanh
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.layers import Linear
from mlx_engines.nn.weights import Weights

RATE = 24_000
_FRAME, _HOP, _BANDS = 1024, 256, 128


def log_mel(samples: mx.array) -> mx.array:
    magnitudes = mx.sqrt(power(stft(samples, _FRAME, _HOP, padding=(_FRAME - _HOP) // 2)) + 1e-9)
    return mx.log(mx.maximum(magnitudes @ mx.array(mel_filters(RATE, _FRAME, _BANDS)), 1e-5))


class SpeakerEncoder:
    """(1, frames, bands) to (1, 1, the talker's width)."""

    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        first, *middle, last = config["dilations"]
        self.pre, self.merge = _Tdnn(weights / "pre", first), _Tdnn(weights / "merge", last)
        self.blocks = [_Block(block, dilation) for block, dilation in zip(weights / "blocks", middle, strict=True)]
        self.attend, self.score = _Tdnn(weights / "attend"), Linear(weights / "score")
        self.out = Linear(weights / "out")

    def __call__(self, mel: mx.array) -> mx.array:
        layers = [self.pre(mel)]
        for block in self.blocks:
            layers.append(block(layers[-1]))
        x = self.merge(mx.concatenate(layers[1:], axis=-1))
        overall = mx.repeat(_statistics(x, 1 / x.shape[1]), x.shape[1], axis=1)
        scores = self.score(tanh(self.attend(mx.concatenate([x, overall], axis=-1))))
        return self.out(_statistics(x, mx.softmax(scores, axis=1)))


class _Tdnn:
    """A convolution over a mirrored signal, then ReLU."""

    def __init__(self, weights: Weights, dilation: int = 1) -> None:
        self.conv = Conv1d(weights, dilation=dilation)

    def __call__(self, x: mx.array) -> mx.array:
        length, side = x.shape[1], self.conv.lookahead
        if side:
            x = x[:, mx.array(np.pad(np.arange(length, dtype=np.int32), side, mode="reflect"))]
        return mx.maximum(self.conv(x)[:, side : side + length], 0)


class _Block:
    """Res2Net's chain of channel groups, with squeeze and excitation."""

    def __init__(self, weights: Weights, dilation: int) -> None:
        self.before, self.after = _Tdnn(weights / "before"), _Tdnn(weights / "after")
        self.chain = [_Tdnn(link, dilation) for link in weights / "chain"]
        self.squeeze, self.excite = _Tdnn(weights / "squeeze"), Linear(weights / "excite")

    def __call__(self, x: mx.array) -> mx.array:
        groups = list(mx.split(self.before(x), len(self.chain) + 1, axis=-1))
        for index, link in enumerate(self.chain, 1):
            groups[index] = link(groups[index] + groups[index - 1] if index > 1 else groups[index])
        y = self.after(mx.concatenate(groups, axis=-1))
        return x + y * mx.sigmoid(self.excite(self.squeeze(y.mean(axis=1, keepdims=True))))


def _statistics(x: mx.array, shares: mx.array | float) -> mx.array:
    """The weighted mean and deviation over time, side by side."""
    mean = (shares * x).sum(axis=1, keepdims=True)
    variance = (shares * mx.square(x - mean)).sum(axis=1, keepdims=True)
    return mx.concatenate([mean, mx.sqrt(mx.maximum(variance, 1e-12))], axis=-1)
