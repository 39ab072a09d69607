"""The CAM++ speaker encoder. Batch norms are folded at conversion."""

import mlx.core as mx

from mlx_engines.nn.conv import Conv1d, Conv2d, StridedConv1d
from mlx_engines.nn.layers import Linear
from mlx_engines.nn.weights import Weights

_HALVE_BANDS = (2, 1)  # a stride over (bands, frames)
_DILATIONS = (1, 2, 2)  # by block
_SEGMENT = 100  # frames that share a local context


class _Residual2d:
    def __init__(self, weights: Weights) -> None:
        self.shortcut = Conv2d(weights / "shortcut", _HALVE_BANDS) if "shortcut" in weights else None
        self.first = Conv2d(weights / "first", _HALVE_BANDS if self.shortcut else (1, 1))
        self.second = Conv2d(weights / "second")

    def __call__(self, x: mx.array) -> mx.array:
        return _relu(self.second(_relu(self.first(x))) + (self.shortcut(x) if self.shortcut else x))


class _Projection:
    """A batch norm, a ReLU and a linear layer."""

    def __init__(self, weights: Weights) -> None:
        self.scale, self.shift, self.linear = weights.array("scale"), weights.array("shift"), Linear(weights)

    def __call__(self, x: mx.array) -> mx.array:
        return self.linear(_relu(x * self.scale + self.shift))


class _DenseLayer:
    def __init__(self, weights: Weights, dilation: int) -> None:
        self.narrow = _Projection(weights / "narrow")
        self.local = Conv1d(weights / "local", dilation=dilation)
        self.squeeze, self.excite = Linear(weights / "squeeze"), Linear(weights / "excite")

    def __call__(self, x: mx.array) -> mx.array:
        x, frames = _relu(self.narrow(x)), x.shape[1]
        segments = [x[:, start : start + _SEGMENT].mean(axis=1) for start in range(0, frames, _SEGMENT)]
        context = mx.stack(segments, axis=1) + x.mean(axis=1, keepdims=True)
        gate = mx.sigmoid(self.excite(_relu(self.squeeze(context))))
        return self.local(x) * mx.repeat(gate, _SEGMENT, axis=1)[:, :frames]


class CamPlusPlus:
    def __init__(self, weights: Weights) -> None:
        self.first, self.last = Conv2d(weights / "first"), Conv2d(weights / "last", _HALVE_BANDS)
        self.residuals = [_Residual2d(block) for block in weights / "residuals"]
        self.entry = StridedConv1d(weights / "entry", 2, (2, 2))
        self.blocks = [
            ([_DenseLayer(layer, dilation) for layer in block / "layers"], _Projection(block / "transit"))
            for block, dilation in zip(weights / "blocks", _DILATIONS, strict=True)
        ]
        self.out = Linear(weights / "out")

    def __call__(self, fbank: mx.array) -> mx.array:
        """(batch, frames, 80) to (batch, width)."""
        x = _relu(self.first((fbank - fbank.mean(axis=1, keepdims=True)).swapaxes(1, 2)[..., None]))
        for residual in self.residuals:
            x = residual(x)
        x = _relu(self.entry(_relu(self.last(x)).transpose(0, 2, 3, 1).flatten(2)))
        for layers, transit in self.blocks:
            for layer in layers:
                x = mx.concatenate([x, layer(x)], axis=-1)
            x = transit(x)
        x = _relu(x)
        return self.out(mx.concatenate([x.mean(axis=1), mx.std(x, axis=1, ddof=1)], axis=-1))


def _relu(x: mx.array) -> mx.array:
    return mx.maximum(x, 0)
