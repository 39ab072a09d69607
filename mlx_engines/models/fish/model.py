"""The slow model, which reads text and picks each frame's semantic code, and the fast one, which picks the rest."""

import math

import mlx.core as mx
from mlx import nn

from mlx_engines.generation.dual import DepthDecoder
from mlx_engines.models.fish.codec import Codec, Encoder
from mlx_engines.models.fish.config import Config
from mlx_engines.models.fish.rotation import rounded_rope
from mlx_engines.nn.decoder import Decoder, LanguageModelConfig, language_model
from mlx_engines.nn.linear import Embedding, Linear
from mlx_engines.nn.residency import deferred
from mlx_engines.nn.weights import Weights, read_config


def _decoder(weights: Weights, config: LanguageModelConfig, positions: int) -> Decoder:
    return language_model(weights / "decoder", config, rounded_rope(config.head_width, config.rope_theta, positions))


class SlowModel(nn.Module):
    def __init__(self, weights: Weights, config: Config) -> None:
        super().__init__()
        self.text_embedding = Embedding(weights / "text")
        # A row for each semantic code, then the stop token's. It is the output layer too.
        self.semantic_embedding = Embedding(weights / "speech")
        self.codebook_embedding = Embedding(weights / "codes")  # one codebook after another
        self.decoder = _decoder(weights, config.slow, config.context)
        self.stop = self.semantic_embedding.rows - 1

    def embed_frames(self, frames: mx.array) -> mx.array:
        """(batch, time, codebooks) to (batch, time, width)."""
        codebooks = frames.shape[-1]
        codes = self.codebook_embedding(frames + self.stop * mx.arange(codebooks)).sum(axis=-2)
        return (self.semantic_embedding(frames[..., 0]) + codes) / math.sqrt(codebooks + 1)


class FastModel(DepthDecoder):
    def __init__(self, weights: Weights, config: Config) -> None:
        super().__init__()
        self.codebooks = config.books
        self.embedding = Embedding(weights / "codes")
        self.decoder = _decoder(weights, config.fast, config.books)
        self.head = Linear(weights / "head")

    def embed(self, codebook: int, codes: mx.array) -> mx.array:
        return self.embedding(codes)

    def logits(self, codebook: int, hidden: mx.array) -> mx.array:
        return self.head(hidden)


class Fish(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = config = read_config(weights.bundle, Config)
        self.slow = SlowModel(weights / "slow", config)
        self.fast = FastModel(weights / "fast", config)
        self.encoder = deferred(Encoder(weights.widened_on_use() / "encoder", config.encoder))
        self.codec = Codec(weights.in_float32() / "codec", config.codec)
