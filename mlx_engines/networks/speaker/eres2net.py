"""The ERes2NetV2 speaker encoder, up to its pooling, over (batch, bands, frames, channels).

Batch norms are folded at conversion, and kernels of size one are linear layers.
"""

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import relu, silu
from mlx_engines.nn.conv import Conv2d
from mlx_engines.nn.linear import Linear, optional_linear
from mlx_engines.nn.weights import Weights


class _Fusion(nn.Module):
    """Attentional feature fusion: a mix of two maps, whose weights are predicted from both."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.squeeze = Linear(weights / "squeeze")
        self.excite = Linear(weights / "excite")

    def __call__(self, x: mx.array, y: mx.array) -> mx.array:
        weight = 2 * mx.sigmoid(2 * self.excite(silu(self.squeeze(mx.concatenate([x, y], axis=-1)))))
        return x * weight + y * (2 - weight)


class _Block(nn.Module):
    def __init__(self, weights: Weights, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.pre = Linear(weights / "pre")
        self.convs = [Conv2d(conv) for conv in weights / "convs"]
        self.fusions = [_Fusion(fusion) for fusion in weights / "fusions"]
        self.post = Linear(weights / "post")
        self.shortcut = optional_linear(weights, "shortcut")

    def __call__(self, x: mx.array) -> mx.array:
        x = x[:, :: self.stride, :: self.stride]
        first, *others = mx.split(_capped_relu(self.pre(x)), len(self.convs), axis=-1)
        scales = [_capped_relu(self.convs[0](first))]
        for index, piece in enumerate(others):
            joined = self.fusions[index](scales[-1], piece) if self.fusions else scales[-1] + piece
            scales.append(_capped_relu(self.convs[index + 1](joined)))
        residual = x if self.shortcut is None else self.shortcut(x)
        return _capped_relu(self.post(mx.concatenate(scales, axis=-1)) + residual)


class ERes2NetV2(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.conv1 = Conv2d(weights / "first")
        self.stages = [
            [_Block(block, 2 if depth and not index else 1) for index, block in enumerate(stage)]
            for depth, stage in enumerate(weights / "stages")
        ]
        self.downsample = Conv2d(weights / "down", (2, 2))
        self.fusion = _Fusion(weights / "fusion")

    def __call__(self, fbank: mx.array) -> mx.array:
        """(batch, frames, 80) to (batch, channels × 10 bands): the fused map's mean over time."""
        x = relu(self.conv1(fbank.swapaxes(1, 2)[..., None]))
        for stage in self.stages:
            finer = x
            for block in stage:
                x = block(x)
        return self.fusion(x, self.downsample(finer)).mean(axis=2).swapaxes(1, 2).flatten(1)


def _capped_relu(x: mx.array) -> mx.array:
    return mx.clip(x, 0, 20)
