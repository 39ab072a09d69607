"""The S3 speech tokenizers, from Whisper's log-mel.

Version 1 is Whisper's encoder and a codebook, at 50 tokens a second. Versions 2 and 3, which differ only in depth,
have rotary attention with an FSMN memory, and give 25 tokens a second, each eight ternary digits.
"""

import math
from typing import Any

import mlx.core as mx
from mlx import nn

from mlx_engines.dsp.spectrum import WHISPER_HOP, WHISPER_RATE, whisper_log_mel
from mlx_engines.networks.codecs.quantizer import Codebook
from mlx_engines.nn.activations import gelu
from mlx_engines.nn.attention import Attention, Mask, join_heads
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.linear import Embedding, Linear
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
        has_codebook = "codebook" in weights
        strides = (1, 2) if has_codebook else (2, 2)
        self.rate = WHISPER_RATE // (WHISPER_HOP * math.prod(strides))  # tokens a second
        self.convs = [StridedConv1d(weights / "convs" / i, stride, (1, 1)) for i, stride in enumerate(strides)]
        self.positions = Embedding(weights / "positions") if has_codebook else None
        options = BlockOptions(heads=width // _HEAD_WIDTH, attention=Attention if has_codebook else _FsmnAttention)
        self.blocks = [TransformerBlock(block, options) for block in weights / "blocks"]
        self.quantizer = Codebook(weights / "codebook", cosine=False) if has_codebook else None
        self.project_down = None if has_codebook else Linear(weights / "digits")

    def encode(self, mel: mx.array) -> mx.array:
        """What is quantised: (batch, tokens, 8), or for a codebook (batch, tokens, width) of unit length."""
        x = mel
        for conv in self.convs:
            x = gelu(conv(x))
        if self.positions is not None:
            x = x + self.positions(slice(x.shape[1])).astype(x.dtype)
        for block in self.blocks:
            x = block(x)
        if self.project_down is not None:
            return self.project_down(x)
        length = mx.linalg.norm(x.astype(mx.float32), axis=-1, keepdims=True)
        return (x / mx.maximum(length, 1e-12)).astype(x.dtype)

    def __call__(self, mel: mx.array) -> mx.array:
        """(batch, frames, bands) of up to 30 s, to (batch, tokens)."""
        if self.quantizer is not None:
            return self.quantizer.encode(self.encode(mel))
        digits = mx.round(mx.tanh(self.encode(mel)) * 0.999).astype(mx.int32) + 1
        return (digits * mx.array([3**place for place in range(digits.shape[-1])], mx.int32)).sum(axis=-1)

    def tokenize(self, samples: mx.array) -> mx.array:
        """(batch, samples) of up to 30 s at 16 kHz, to (batch, tokens)."""
        return self(whisper_log_mel(samples, self.bands))
