"""The CAM++ speaker encoder. Batch norms are folded at conversion."""

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import relu
from mlx_engines.nn.conv import Conv1d, Conv2d, StridedConv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.weights import Weights

_HALVE_BANDS = (2, 1)  # a stride over (bands, frames)
_DILATIONS = (1, 2, 2)  # by block
_SEGMENT = 100  # frames that share a local context


class _ResidualBlock2d(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.shortcut = Conv2d(weights / "shortcut", _HALVE_BANDS) if "shortcut" in weights else None
        self.conv1 = Conv2d(weights / "first", (1, 1) if self.shortcut is None else _HALVE_BANDS)
        self.conv2 = Conv2d(weights / "second")

    def __call__(self, x: mx.array) -> mx.array:
        return relu(self.conv2(relu(self.conv1(x))) + (x if self.shortcut is None else self.shortcut(x)))


class _Projection(nn.Module):
    """A batch norm, a ReLU and a linear layer."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.scale = weights.array("scale")
        self.shift = weights.array("shift")
        self.linear = Linear(weights)

    def __call__(self, x: mx.array) -> mx.array:
        return self.linear(relu(x * self.scale + self.shift).astype(x.dtype))


class _DenseLayer(nn.Module):
    """A TDNN layer under a context-aware mask."""

    def __init__(self, weights: Weights, dilation: int) -> None:
        super().__init__()
        self.bottleneck = _Projection(weights / "narrow")
        self.local = Conv1d(weights / "local", dilation=dilation)
        self.squeeze = Linear(weights / "squeeze")
        self.excite = Linear(weights / "excite")

    def __call__(self, x: mx.array) -> mx.array:
        x, frames = relu(self.bottleneck(x)), x.shape[1]
        segments = [x[:, start : start + _SEGMENT].mean(axis=1) for start in range(0, frames, _SEGMENT)]
        context = mx.stack(segments, axis=1) + x.mean(axis=1, keepdims=True)
        gate = mx.sigmoid(self.excite(relu(self.squeeze(context))))
        return self.local(x) * mx.repeat(gate, _SEGMENT, axis=1)[:, :frames]


class _DenseBlock(nn.Module):
    def __init__(self, weights: Weights, dilation: int) -> None:
        super().__init__()
        self.layers = [_DenseLayer(layer, dilation) for layer in weights / "layers"]
        self.transit = _Projection(weights / "transit")

    def __call__(self, x: mx.array) -> mx.array:
        for layer in self.layers:
            x = mx.concatenate([x, layer(x)], axis=-1)
        return self.transit(x)


class CamPlusPlus(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.conv1 = Conv2d(weights / "first")
        self.residuals = [_ResidualBlock2d(block) for block in weights / "residuals"]
        self.conv2 = Conv2d(weights / "last", _HALVE_BANDS)
        self.tdnn = StridedConv1d(weights / "entry", 2, (2, 2))
        self.blocks = [_DenseBlock(block, own) for block, own in zip(weights / "blocks", _DILATIONS, strict=True)]
        self.out_proj = Linear(weights / "out")

    def __call__(self, fbank: mx.array) -> mx.array:
        """(batch, frames, 80) to (batch, width)."""
        x = relu(self.conv1((fbank - fbank.mean(axis=1, keepdims=True)).swapaxes(1, 2)[..., None]))
        for residual in self.residuals:
            x = residual(x)
        x = relu(self.tdnn(relu(self.conv2(x)).transpose(0, 2, 3, 1).flatten(2)))
        for block in self.blocks:
            x = block(x)
        x = relu(x)
        # The floor keeps the gradient of a silent channel finite.
        deviation = mx.sqrt(mx.maximum(mx.var(x, axis=1, ddof=1), 1e-24))
        return self.out_proj(mx.concatenate([x.mean(axis=1), deviation], axis=-1))
