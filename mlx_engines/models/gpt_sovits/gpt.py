"""The GPT stage: phones, and a reference's semantic tokens, to the logits of new semantic tokens at 25 a second."""

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.models.gpt_sovits.config import GptConfig
from mlx_engines.nn.activations import relu
from mlx_engines.nn.attention import Mask
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.decoder import Decoder
from mlx_engines.nn.linear import Embedding, Linear
from mlx_engines.nn.positions import timescales
from mlx_engines.nn.transformer import BlockOptions
from mlx_engines.nn.weights import Weights

POSITIONS = 4000  # of phones, and of semantic tokens


class Gpt(nn.Module):
    def __init__(self, weights: Weights, config: GptConfig) -> None:
        super().__init__()
        self.phone_embedding = Embedding(weights / "phones")
        self.token_embedding = Embedding(weights / "tokens")
        self.end = self.token_embedding.rows - 1
        self.bert_proj = Linear(weights / "features")
        # Phones and tokens count their positions apart, each with a learnt gain.
        self.phone_alpha = weights.array("phone_gain")
        self.token_alpha = weights.array("token_gain")
        width = self.token_embedding.dims
        angles = np.arange(POSITIONS, dtype=np.float32)[:, None] * timescales(width // 2, width // 2)
        self._positions = mx.array(np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(POSITIONS, width))
        self.transformer = Decoder(weights, BlockOptions(heads=config.heads, post_norm=True, activation=relu))
        self.head = Linear(weights / "head")

    def __call__(self, x: mx.array, cache: DecoderCache, mask: Mask = None) -> mx.array:
        """Embeddings (batch, time, width) to the logits (batch, vocabulary) that follow the last."""
        return self.head(self.transformer(x, cache, mask=mask)[:, -1])

    def embed_prompt(self, phones: mx.array, features: mx.array, tokens: mx.array) -> tuple[mx.array, mx.array]:
        """One row's embeddings, and their mask: phones attend to all phones, and tokens to those and earlier tokens."""
        text = self.phone_embedding(phones) + self.bert_proj(features)
        x = (text + (self.phone_alpha * self._positions[: phones.size]).astype(text.dtype))[None]
        if tokens.size:
            x = mx.concatenate([x, self.embed_tokens(tokens[None], 0)], axis=1)
        position = mx.arange(x.shape[1])
        return x, (position < phones.size) | (position <= position[:, None])

    def embed_tokens(self, tokens: mx.array, start: int) -> mx.array:
        x = self.token_embedding(tokens)
        return x + (self.token_alpha * self._positions[start : start + tokens.shape[1]]).astype(x.dtype)
