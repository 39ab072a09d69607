"""The S3 speech tokenizer, version 2: Whisper's log-mel to 25 tokens a second, each eight ternary digits."""

from typing import Any

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import gelu
from mlx_engines.nn.attention import Attention, Mask, join_heads
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.transformer import BlockOptions, TransformerBlock
from mlx_engines.nn.weights import Weights

_HEAD_WIDTH = 64


class _FsmnAttention(Attention):
    """Rotary attention over a whole clip, plus a depthwise convolution of its values."""

    def __init__(self, weights: Weights, heads: int, **options: Any) -> None:
        super().__init__(weights, heads, **options)
        self.fsmn = Conv1d(weights / "memory")

    def attend(
        self, queries: mx.array, keys: mx.array, values: mx.array, mask: Mask = None, *, biased: bool = True
    ) -> mx.array:
        joined = join_heads(values)
        attended = super().attend(_rotated(queries), _rotated(keys), values, mask, biased=biased)
        return attended + self.fsmn(joined) + joined


def _rotated(x: mx.array) -> mx.array:
    return mx.fast.rope(x, _HEAD_WIDTH, traditional=False, base=10_000, scale=1, offset=0)


class S3Tokenizer(nn.Module):
    """The clips in a batch must be equally long."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        width, _, self.bands = weights.shape("convs.0.weight")
        self.convs = [StridedConv1d(conv, 2, (1, 1)) for conv in weights / "convs"]
        options = BlockOptions(heads=width // _HEAD_WIDTH, attention=_FsmnAttention)
        self.blocks = [TransformerBlock(block, options) for block in weights / "blocks"]
        self.project_down = Linear(weights / "digits")

    def encode(self, mel: mx.array) -> mx.array:
        """(batch, tokens, 8), before finite scalar quantisation."""
        for conv in self.convs:
            mel = gelu(conv(mel))
        for block in self.blocks:
            mel = block(mel)
        return self.project_down(mel)

    def __call__(self, mel: mx.array) -> mx.array:
        """(batch, frames, bands) of up to 30 s, to (batch, tokens)."""
        digits = mx.round(mx.tanh(self.encode(mel)) * 0.999).astype(mx.int32) + 1
        return (digits * mx.array([3**place for place in range(digits.shape[-1])], mx.int32)).sum(axis=-1)
