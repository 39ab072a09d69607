"""Whisper's encoder and decoder."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import mlx.core as mx
from mlx import nn

from mlx_engines.models.whisper.config import Config
from mlx_engines.nn.activations import Activation, gelu
from mlx_engines.nn.attention import Probe
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.conv import StridedConv1d
from mlx_engines.nn.decoder import Decoder
from mlx_engines.nn.linear import Embedding
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.transformer import BlockOptions, TransformerBlock
from mlx_engines.nn.weights import Weights, read_config


class AudioEncoder(nn.Module):
    def __init__(self, weights: Weights, heads: int) -> None:
        super().__init__()
        self.bands = weights.shape("conv1.weight")[2]
        self.convs = [StridedConv1d(weights / f"conv{stride}", stride, (1, 1)) for stride in (1, 2)]
        self.activation = Activation(gelu)
        self.positions = weights.array("positions")
        self.blocks = [TransformerBlock(block, BlockOptions(heads=heads)) for block in weights / "blocks"]
        self.norm = LayerNorm(weights / "norm")

    def __call__(self, mel: mx.array) -> mx.array:
        *_, encoding = self.by_block(mel)
        return encoding

    def by_block(self, x: mx.array) -> Iterator[mx.array]:
        """The hidden states after each block, so that a caller can stop between them. The last is the encoding."""
        for conv in self.convs:
            x = self.activation(conv(x))
        x = x + self.positions.astype(x.dtype)
        for block in self.blocks:
            x = block(x)
            yield x
        yield self.norm(x)


class TextDecoder(nn.Module):
    def __init__(self, weights: Weights, heads: int) -> None:
        super().__init__()
        self.embedding = Embedding(weights / "tokens")
        self.max_positions = weights.shape("positions")[0]
        self.transformer = Decoder(weights, BlockOptions(heads=heads))

    def new_cache(self, audio: mx.array) -> DecoderCache:
        """With the keys and values of the encoded audio."""
        cache = self.transformer.new_cache()
        cache.memory = [(mx.contiguous(k), mx.contiguous(v)) for k, v in self.transformer.project_memory(audio)]
        return cache

    def __call__(self, ids: mx.array, cache: DecoderCache) -> mx.array:
        """(batch, time) ids, which go on from the cache, to the logits (batch, vocabulary) that follow the last."""
        return self.embedding.as_linear(self.transformer(self.embedding(ids), cache)[:, -1])

    def restarted(self, cache: DecoderCache) -> DecoderCache:
        """A cache with the same audio, and no text."""
        return replace(self.transformer.new_cache(), memory=cache.memory)

    def cross_attention(self, ids: mx.array, cache: DecoderCache, heads: Sequence[tuple[int, int]]) -> mx.array:
        """(batch, heads, time, audio positions), for these heads by layer and number."""
        probes = {layer: Probe() for layer, _ in heads}
        self.transformer(self.embedding(ids), cache, probes=probes)
        return mx.concatenate([probes[layer].weights(head) for layer, head in heads], axis=1)


class Whisper(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = config = read_config(weights.bundle, Config)
        if not config.fits(*weights.shape("decoder.tokens.weight")):  # MLX does not check indices
            raise weights.bundle.damaged("its config does not fit its tensors")
        self.encoder = AudioEncoder(weights / "encoder", config.encoder_heads)
        self.decoder = TextDecoder(weights / "decoder", config.decoder_heads)
        layers = len(self.decoder.transformer.blocks)
        if not all(0 <= n < layers and 0 <= head < config.decoder_heads for n, head in config.heads_that_align(layers)):
            raise weights.bundle.damaged("its config does not fit its tensors")
