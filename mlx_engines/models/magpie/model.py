"""Magpie in MLX: a `backend.Backend`. No method evaluates anything, so each can be traced for export."""

import mlx.core as mx
from mlx import nn

from mlx_engines.models.magpie.backend import DecoderOutput
from mlx_engines.models.magpie.codec import NanoCodec
from mlx_engines.models.magpie.config import DecoderConfig, StackConfig, load_config
from mlx_engines.nn.activations import gelu_tanh
from mlx_engines.nn.attention import Mask, Probe
from mlx_engines.nn.cache import DecoderCache, KeysAndValues
from mlx_engines.nn.decoder import Decoder
from mlx_engines.nn.linear import Embedding, Linear, optional_linear
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.transformer import BlockOptions
from mlx_engines.nn.weights import Weights


class CausalConv(Linear):
    """A causal convolution as one product with each position's window, so that its matrix can stay packed."""

    def __call__(self, x: mx.array, *, biased: bool = True) -> mx.array:
        length, taps = x.shape[1], self.input_dims // x.shape[2]
        if taps > 1:
            x = mx.concatenate([mx.zeros((x.shape[0], taps - 1, x.shape[2]), x.dtype), x], axis=1)
            x = mx.concatenate([x[:, tap : tap + length] for tap in range(taps)], axis=-1)
        return super().__call__(x, biased=biased)


def _transformer(weights: Weights, heads: int, cross_heads: int | None = None) -> Decoder:
    options = BlockOptions(heads=heads, cross_heads=cross_heads, activation=gelu_tanh, mlp_linear=CausalConv)
    return Decoder(weights, options, stepwise=False)


class TextEncoder(nn.Module):
    """It is causal, so padding after a text needs no mask."""

    def __init__(self, weights: Weights, config: StackConfig) -> None:
        super().__init__()
        self.embedding = Embedding(weights / "embedding")
        self.transformer = _transformer(weights, config.heads)

    def __call__(self, ids: mx.array) -> mx.array:
        return self.transformer(self.embedding(ids))


class FrameDecoder(nn.Module):
    def __init__(self, weights: Weights, config: DecoderConfig) -> None:
        super().__init__()
        self.speakers = Embedding(weights / "speakers")
        self.embedding = Embedding(weights / "embedding")  # every slot's table, one after another
        self.transformer = _transformer(weights, config.heads, config.cross_heads)
        self.head = Linear(weights / "head")


class LocalTransformer(nn.Module):
    def __init__(self, weights: Weights, config: StackConfig) -> None:
        super().__init__()
        self.in_proj = optional_linear(weights, "project")
        self.transformer = _transformer(weights, config.heads)
        self.heads = [Linear(head) for head in weights / "heads"]

    def __call__(self, x: mx.array, cache: DecoderCache, mask: Mask = None) -> mx.array:
        """(batch, the decoder's width) to what the next slot's head takes."""
        x = x if self.in_proj is None else self.in_proj(x)
        return self.transformer(x[:, None], cache, mask=mask)[:, 0]


class Magpie(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = config = load_config(weights.bundle)
        self.encoder = TextEncoder(weights / "encoder", config.encoder)
        self.decoder = FrameDecoder(weights / "decoder", config.decoder)
        self.local = LocalTransformer(weights / "local", config.local)
        self.codec = NanoCodec(weights.in_float32() / "codec", config.codec)
        self.slots = len(self.local.heads)
        self.vocabulary = self.decoder.embedding.rows // self.slots

    def encode(self, ids: mx.array) -> list[KeysAndValues]:
        """Each decoder layer's keys and values for the text."""
        return self.decoder.transformer.project_memory(self.encoder(ids))

    def prefill(self, ids: mx.array, speaker: mx.array, branches: int) -> DecoderCache:
        cache = self.decoder.transformer.new_cache()
        # Nothing on the way has a bias, so the second branch's text of zeros gives keys and values of zeros.
        cache.memory = [(with_blank(keys, branches), with_blank(values, branches)) for keys, values in self.encode(ids)]
        self.write_context(speaker, branches, cache)
        return cache

    def write_context(self, speaker: mx.array, branches: int, cache: DecoderCache) -> None:
        context = self.decoder.speakers(speaker).reshape(1, self.config.generation.context, -1)
        self.decoder.transformer(with_blank(context, branches), cache)

    def step(self, codes: mx.array, prior: mx.array, cache: DecoderCache, mask: Mask = None) -> DecoderOutput:
        """`mask` is for self-attention over an exported cache, whose size is fixed."""
        decoder, config = self.decoder, self.config.decoder
        x = decoder.embedding(codes + mx.arange(self.slots) * self.vocabulary).mean(axis=1, keepdims=True)
        biased = prior[:, None, None] if cache.memory_mask is None else prior[:, None, None] + cache.memory_mask
        masks = [biased if index in config.prior_layers else cache.memory_mask for index in range(len(cache.layers))]
        probes = {index: Probe() for index in sorted(config.alignment_layers)}
        hidden = decoder.transformer(x, cache, mask=mask, memory_masks=masks, probes=probes)[:, 0]
        logits = decoder.head(hidden).reshape(-1, self.slots, self.vocabulary)
        alignment = mx.concatenate([probe.weights() for probe in probes.values()], axis=1).mean(axis=(1, 2))
        return DecoderOutput(hidden, logits, alignment)

    def new_local_cache(self) -> DecoderCache:
        return self.local.transformer.new_cache(block=self.slots)

    def local_step(self, slot: int, hidden: mx.array, previous: mx.array | None, cache: DecoderCache) -> mx.array:
        x = hidden if previous is None else self.decoder.embedding(previous + (slot - 1) * self.vocabulary)
        return self.local.heads[slot](self.local(x, cache))

    def decode(self, codes: mx.array, carry: Carry) -> mx.array:
        return self.codec(codes, carry)


def with_blank(x: mx.array, branches: int) -> mx.array:
    """Under guidance, adds the unconditioned branch's zeros."""
    return x if branches == 1 else mx.concatenate([x, mx.zeros_like(x)])
