"""Magpie's stages in MLX. None evaluates anything, so each can be traced for export.

An export pads the text and gives caches a fixed size. For that, `text_mask` (tokens,) is added to the scores over the
text, and `mask` goes to self-attention. The encoder is causal, so padding after the text needs no mask there.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import mlx.core as mx

from mlx_engines.models.magpie.codec import NanoCodec
from mlx_engines.models.magpie.stages import Memory, Step
from mlx_engines.models.magpie.transformer import CrossAttention, Layer, Mask
from mlx_engines.nn.attention import Cache, new_cache
from mlx_engines.nn.layers import Embedding, LayerNorm, Linear
from mlx_engines.nn.lm_parts import lm_module
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights


class TextEncoder:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.embedding, self.positions = Embedding(weights / "embedding"), Embedding(weights / "positions")
        self.layers = [Layer(layer, config["heads"]) for layer in weights / "layers"]
        self.norm = LayerNorm(weights / "norm")

    def __call__(self, ids: mx.array) -> mx.array:
        x = self.embedding(ids) + self.positions(mx.arange(ids.shape[1]))
        for layer in self.layers:
            x = layer.feed(layer.attend(x, "causal", None))
        return self.norm(x)


class Decoder:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.speakers, self.positions = Embedding(weights / "speakers"), Embedding(weights / "positions")
        self.embedding = Embedding(weights / "embedding")  # every slot's table, one after another
        self.layers = [Layer(layer, config["heads"]) for layer in weights / "layers"]
        self.crosses = [CrossAttention(layer / "cross", config["cross_heads"]) for layer in weights / "layers"]
        self.norm, self.head = LayerNorm(weights / "norm"), Linear(weights / "head")
        self.prior_layers, self.alignment_layers = config["prior_layers"], config["alignment_layers"]


class LocalTransformer:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.project = Linear(weights / "project") if "project" in weights else None
        self.positions = Embedding(weights / "positions")
        self.layers = [Layer(layer, config["heads"]) for layer in weights / "layers"]
        self.heads = [Linear(head) for head in weights / "heads"]

    def __call__(self, x: mx.array, slot: mx.array, caches: Sequence[Cache], mask: Mask = None) -> mx.array:
        """(branches, the decoder's width) to what the slot's head takes. `slot` is (1,)."""
        x = ((self.project(x) if self.project else x) + self.positions(slot))[:, None]
        for layer, cache in zip(self.layers, caches, strict=True):
            x = layer.feed(layer.attend(x, mask, cache))
        return x[:, 0]


class MagpieModel:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.encoder = TextEncoder(weights / "encoder", config["encoder"])
        self.decoder = Decoder(weights / "decoder", config["decoder"])
        self.local = LocalTransformer(weights / "local", config["local"])
        self.codec = NanoCodec(weights / "codec", config["codec"])
        self.context = config["generation"]["context"]
        self.slots = len(self.local.heads)
        self.vocabulary = self.decoder.embedding.rows // self.slots

    def new_caches(self) -> list[Cache]:
        return [new_cache() for _ in self.decoder.layers]

    def new_local_caches(self) -> list[Cache]:
        # These live for a few positions, so a block of 256 would be mostly waste.
        return [lm_module("cache").ConcatenateKVCache() for _ in self.local.layers]

    def encode(self, ids: mx.array, branches: int) -> Memory:
        text = self.encoder(ids)
        pairs = (cross.remember(text) for cross in self.decoder.crosses)
        # Nothing on the way has a bias, so the second branch's text of zeros gives keys and values of zeros.
        return [(_with_blank(key, branches), _with_blank(value, branches)) for key, value in pairs]

    def prefill(
        self,
        speaker: mx.array,
        memory: Memory,
        caches: Sequence[Cache],
        text_mask: mx.array | None = None,
        mask: Mask = "causal",
    ) -> None:
        decoder, branches = self.decoder, memory[0][0].shape[0]
        x = _with_blank(decoder.speakers(speaker).reshape(1, self.context, -1), branches)
        x = x + decoder.positions(mx.arange(self.context))
        for layer, cross, (key, value), cache in zip(decoder.layers, decoder.crosses, memory, caches, strict=True):
            x = layer.feed(cross(layer.attend(x, mask, cache), key, value, text_mask)[0])

    def step(
        self,
        codes: mx.array,
        position: mx.array,
        memory: Memory,
        prior: mx.array,
        caches: Sequence[Cache],
        text_mask: mx.array | None = None,
        mask: Mask = None,
    ) -> Step:
        decoder, branches = self.decoder, memory[0][0].shape[0]
        x = decoder.embedding(codes + mx.arange(self.slots) * self.vocabulary).mean(axis=0)
        x = mx.broadcast_to(x + decoder.positions(position), (branches, 1, x.shape[0]))
        prior = prior if text_mask is None else prior + text_mask
        watched = []
        for i, (layer, cross) in enumerate(zip(decoder.layers, decoder.crosses, strict=True)):
            bias = prior if i in decoder.prior_layers else text_mask
            x, attention = cross(layer.attend(x, mask, caches[i]), *memory[i], bias, i in decoder.alignment_layers)
            x = layer.feed(x)
            if attention is not None:
                watched.append(attention)
        hidden = decoder.norm(x[:, 0])
        logits = decoder.head(hidden).reshape(branches, self.slots, self.vocabulary)
        return Step(hidden, logits, mx.concatenate(watched, axis=1)[0].mean(axis=(0, 1)))

    def local_step(
        self, slot: int, hidden: mx.array, previous: mx.array | None, caches: Sequence[Cache], mask: Mask = None
    ) -> mx.array:
        if previous is not None:
            hidden = mx.broadcast_to(self.decoder.embedding(previous + (slot - 1) * self.vocabulary), hidden.shape)
        return self.local.heads[slot](self.local(hidden, mx.array([slot]), caches, mask))

    def decode(self, codes: mx.array, carry: Carry) -> mx.array:
        return self.codec(codes, carry)


def _with_blank(x: mx.array, branches: int) -> mx.array:
    return x if branches == 1 else mx.concatenate([x, mx.zeros_like(x)])
