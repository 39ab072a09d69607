"""The S3 speech tokenizer, version 2: Whisper's log-mel to 25 tokens a second, each eight ternary digits."""

import mlx.core as mx

from mlx_engines.nn.activations import gelu
from mlx_engines.nn.attention import attend_heads
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.layers import Linear, split_heads
from mlx_engines.nn.transformer import EncoderBlock
from mlx_engines.nn.weights import Weights

_HEAD_WIDTH = 64


class _MemoryAttention:
    """Rotary attention, plus a depthwise convolution of its values (FSMN)."""

    def __init__(self, weights: Weights) -> None:
        self.qkv, self.out, self.memory = Linear(weights / "qkv"), Linear(weights / "out"), Conv1d(weights / "memory")

    def __call__(self, x: mx.array) -> mx.array:
        heads = x.shape[2] // _HEAD_WIDTH
        *rotating, value = mx.split(self.qkv(x), 3, axis=-1)
        query, key = (
            mx.fast.rope(split_heads(part, heads), _HEAD_WIDTH, traditional=False, base=10_000, scale=1, offset=0)
            for part in rotating
        )
        return self.out(attend_heads(query, key, split_heads(value, heads))) + self.memory(value) + value


class S3Tokenizer:
    def __init__(self, weights: Weights) -> None:
        self.bands = (weights / "convs" / 0).shape()[2]
        self.convs = [StridedConv1d(conv, 2, (1, 1)) for conv in weights / "convs"]
        self.blocks = [EncoderBlock(block, _MemoryAttention(block / "attention")) for block in weights / "blocks"]
        self.digits = Linear(weights / "digits")

    def encode(self, mel: mx.array) -> mx.array:
        """(batch, tokens, 8), before squashing and rounding."""
        for conv in self.convs:
            mel = gelu(conv(mel))
        for block in self.blocks:
            mel = block(mel)
        return self.digits(mel)

    def __call__(self, mel: mx.array) -> mx.array:
        """(batch, frames, bands) of up to 30 s, to (batch, tokens)."""
        digits = mx.round(mx.tanh(self.encode(mel)) * 0.999).astype(mx.int32) + 1
        return (digits * mx.array([3**place for place in range(digits.shape[-1])], mx.int32)).sum(axis=-1)
