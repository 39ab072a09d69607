"""The ERes2NetV2 speaker encoder, up to its pooling, over (batch, bands, frames, channels).

Batch norms are folded at conversion, and kernels of size one are linear layers.
"""

import mlx.core as mx

from mlx_engines.nn.activations import silu
from mlx_engines.nn.conv import Conv2d
from mlx_engines.nn.layers import Linear
from mlx_engines.nn.weights import Weights


class _Fusion:
    """A mix of two maps, whose shares are predicted from both."""

    def __init__(self, weights: Weights) -> None:
        self.squeeze, self.excite = Linear(weights / "squeeze"), Linear(weights / "excite")

    def __call__(self, x: mx.array, y: mx.array) -> mx.array:
        share = 2 * mx.sigmoid(2 * self.excite(silu(self.squeeze(mx.concatenate([x, y], axis=-1)))))
        return x * share + y * (2 - share)


class _Block:
    def __init__(self, weights: Weights, stride: int) -> None:
        self.stride = stride
        self.pre, self.post = Linear(weights / "pre"), Linear(weights / "post")
        self.convs = [Conv2d(conv) for conv in weights / "convs"]
        self.fusions = [_Fusion(fusion) for fusion in weights / "fusions"]
        self.shortcut = Linear(weights / "shortcut") if "shortcut" in weights else None

    def __call__(self, x: mx.array) -> mx.array:
        x = x[:, :: self.stride, :: self.stride]
        first, *others = mx.split(_capped_relu(self.pre(x)), len(self.convs), axis=-1)
        scales = [_capped_relu(self.convs[0](first))]
        for index, piece in enumerate(others):
            joined = self.fusions[index](scales[-1], piece) if self.fusions else scales[-1] + piece
            scales.append(_capped_relu(self.convs[index + 1](joined)))
        return _capped_relu(self.post(mx.concatenate(scales, axis=-1)) + (self.shortcut(x) if self.shortcut else x))


class ERes2NetV2:
    def __init__(self, weights: Weights) -> None:
        self.first = Conv2d(weights / "first")
        self.stages = [
            [_Block(block, 2 if depth and not index else 1) for index, block in enumerate(stage)]
            for depth, stage in enumerate(weights / "stages")
        ]
        self.down = Conv2d(weights / "down", (2, 2))
        self.fusion = _Fusion(weights / "fusion")

    def __call__(self, fbank: mx.array) -> mx.array:
        """(batch, frames, 80) to (batch, channels × 10 bands): the fused map's mean over time."""
        x = mx.maximum(self.first(fbank.swapaxes(1, 2)[..., None]), 0)
        for stage in self.stages:
            finer = x
            for block in stage:
                x = block(x)
        return self.fusion(x, self.down(finer)).mean(axis=2).swapaxes(1, 2).flatten(1)


def _capped_relu(x: mx.array) -> mx.array:
    return mx.clip(x, 0, 20)
