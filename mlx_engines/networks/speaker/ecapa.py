"""The ECAPA-TDNN speaker encoder, with SpeechBrain's batch norms or without them."""

from collections.abc import Sequence

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import relu, tanh
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.reflection import Reflection
from mlx_engines.nn.weights import Weights


class Ecapa(nn.Module):
    """(batch, frames, bands) of log mels to (batch, 1, width). The clips in a batch must be equally long."""

    def __init__(self, weights: Weights, dilations: Sequence[int]) -> None:
        super().__init__()
        first, *middle, last = dilations
        self.pre = _Tdnn(weights / "pre", first)
        self.blocks = [_SeRes2Block(block, own) for block, own in zip(weights / "blocks", middle, strict=True)]
        self.aggregate = _Tdnn(weights / "merge", last)
        self.pooling_tdnn = _Tdnn(weights / "attend")
        self.pooling_proj = Linear(weights / "score")
        self.out_proj = Linear(weights / "out")

    def __call__(self, mel: mx.array) -> mx.array:
        layers = [self.pre(mel)]
        for block in self.blocks:
            layers.append(block(layers[-1]))
        x = self.aggregate(mx.concatenate(layers[1:], axis=-1))
        # Attentive statistics pooling.
        overall = mx.repeat(_statistics(x, 1 / x.shape[1]), x.shape[1], axis=1)
        scores = self.pooling_proj(tanh(self.pooling_tdnn(mx.concatenate([x, overall], axis=-1))))
        return self.out_proj(_statistics(x, mx.softmax(scores, axis=1)))


class _Tdnn(nn.Module):
    """A convolution with reflect padding, then ReLU, and then any batch norm."""

    def __init__(self, weights: Weights, dilation: int = 1) -> None:
        super().__init__()
        self.conv = Conv1d(weights, dilation=dilation)
        self.scale = weights.optional("scale")
        self.shift = weights.optional("shift")

    def __call__(self, x: mx.array) -> mx.array:
        x = relu(self.conv(x, Reflection()))
        return x if self.scale is None or self.shift is None else (x * self.scale + self.shift).astype(x.dtype)


class _SeRes2Block(nn.Module):
    """Res2Net's chain of channel groups, with squeeze and excitation."""

    def __init__(self, weights: Weights, dilation: int) -> None:
        super().__init__()
        self.tdnn1 = _Tdnn(weights / "before")
        self.chain = [_Tdnn(link, dilation) for link in weights / "chain"]
        self.tdnn2 = _Tdnn(weights / "after")
        self.squeeze = _Tdnn(weights / "squeeze")
        self.excite = Linear(weights / "excite")

    def __call__(self, x: mx.array) -> mx.array:
        groups = list(mx.split(self.tdnn1(x), len(self.chain) + 1, axis=-1))
        for index, link in enumerate(self.chain, 1):
            groups[index] = link(groups[index] + groups[index - 1] if index > 1 else groups[index])
        y = self.tdnn2(mx.concatenate(groups, axis=-1))
        return x + y * mx.sigmoid(self.excite(self.squeeze(y.mean(axis=1, keepdims=True))))


def _statistics(x: mx.array, weights: mx.array | float) -> mx.array:
    """The weighted mean and deviation over time, side by side."""
    mean = (weights * x).sum(axis=1, keepdims=True)
    variance = (weights * mx.square(x - mean)).sum(axis=1, keepdims=True)
    return mx.concatenate([mean, mx.sqrt(mx.maximum(variance, 1e-12))], axis=-1)
