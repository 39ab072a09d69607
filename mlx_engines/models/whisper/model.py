"""Whisper's encoder and decoder."""

from collections.abc import Iterator

import mlx.core as mx

from mlx_engines.nn.activations import gelu, in_form
from mlx_engines.nn.attention import Cache, attend_heads
from mlx_engines.nn.conv import StridedConv1d
from mlx_engines.nn.layers import Embedding, LayerNorm, Linear, split_heads
from mlx_engines.nn.transformer import EncoderBlock, FeedForward, SelfAttention
from mlx_engines.nn.weights import Weights

Memory = tuple[mx.array, mx.array]  # one layer's keys and values of the audio


class Encoder:
    def __init__(self, weights: Weights, heads: int) -> None:
        self.bands = (weights / "conv1").shape()[2]
        self.convs = [StridedConv1d(weights / f"conv{stride}", stride, (1, 1)) for stride in (1, 2)]
        self.activate = in_form(gelu, weights.form)
        self.positions = weights.array("positions")
        self.blocks = [EncoderBlock(block, SelfAttention(block / "attention", heads)) for block in weights / "blocks"]
        self.norm = LayerNorm(weights / "norm")

    def stages(self, x: mx.array) -> Iterator[mx.array]:
        """The signal after each block, so that a caller can stop between them. The last is the encoding."""
        for conv in self.convs:
            x = self.activate(conv(x))
        x = x + self.positions
        for block in self.blocks:
            x = block(x)
            yield x
        yield self.norm(x)


class _DecoderBlock:
    def __init__(self, weights: Weights, heads: int) -> None:
        self.heads = heads
        self.attention_norm = LayerNorm(weights / "attention_norm")
        self.attention = SelfAttention(weights / "attention", heads, stepwise=True)
        self.cross_norm = LayerNorm(weights / "cross_norm")
        self.query, self.key_value, self.out = (Linear(weights / "cross" / name) for name in ("q", "kv", "out"))
        self.feed_norm = LayerNorm(weights / "feed_norm")
        self.feed = FeedForward(weights / "feed", stepwise=True)

    def remember(self, audio: mx.array) -> Memory:
        key, value = (mx.contiguous(split_heads(x, self.heads)) for x in mx.split(self.key_value(audio), 2, axis=-1))
        return key, value

    def __call__(self, x: mx.array, memory: Memory, cache: Cache) -> mx.array:
        x = x + self.attention(self.attention_norm(x), "causal" if x.shape[1] > 1 else None, cache)
        x = x + self.out(attend_heads(split_heads(self.query(self.cross_norm(x)), self.heads), *memory))
        return x + self.feed(self.feed_norm(x))


class Decoder:
    def __init__(self, weights: Weights, heads: int) -> None:
        self.tokens = Embedding(weights / "tokens")
        self.positions = weights.array("positions")
        self.blocks = [_DecoderBlock(block, heads) for block in weights / "blocks"]
        self.norm = LayerNorm(weights / "norm")

    def remember(self, audio: mx.array) -> list[Memory]:
        return [block.remember(audio) for block in self.blocks]

    def __call__(self, ids: mx.array, memories: list[Memory], caches: list[Cache]) -> mx.array:
        """The logits that follow the last of `ids`, which go on from what the caches hold."""
        offset = caches[0].offset
        x = (self.tokens(ids) + self.positions[offset : offset + len(ids)])[None]
        for block, memory, cache in zip(self.blocks, memories, caches, strict=True):
            x = block(x, memory, cache)
        return self.tokens.project(self.norm(x[:, -1]))[0]
