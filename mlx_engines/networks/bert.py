"""BERT's encoder. `converters.bert` writes the tensors and the config."""

from collections.abc import Mapping
from typing import Any

import mlx.core as mx

from mlx_engines.nn.layers import Embedding, LayerNorm
from mlx_engines.nn.post_norm import PostNormBlock
from mlx_engines.nn.weights import Weights


class Bert:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.tokens, self.positions, self.types = (Embedding(weights / n) for n in ("tokens", "positions", "types"))
        self.norm = LayerNorm(weights / "norm", config["eps"])
        self.blocks = [PostNormBlock(block, config["heads"], config["eps"]) for block in weights / "blocks"]

    def __call__(self, ids: mx.array, types: mx.array | None = None, valid: mx.array | None = None) -> mx.array:
        """(batch, time) ids to (batch, time, width). `valid` is false at padding.

        The caller keeps ids under `tokens.rows` and the length within `positions.rows`.
        """
        x = self.tokens(ids) + self.types(mx.zeros_like(ids) if types is None else types)
        x = self.norm(x + self.positions(mx.arange(ids.shape[1])))
        mask = None if valid is None else valid[:, None, None]
        for block in self.blocks:
            x = block(x, mask)
        return x
