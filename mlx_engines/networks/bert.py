"""BERT's encoder."""

from dataclasses import dataclass

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.linear import Embedding
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.padding import Padding, key_mask
from mlx_engines.nn.transformer import BlockOptions, TransformerBlock
from mlx_engines.nn.weights import Weights


@dataclass(frozen=True, kw_only=True)
class BertConfig:
    heads: int
    eps: float


class Bert(nn.Module):
    def __init__(self, weights: Weights, config: BertConfig) -> None:
        super().__init__()
        self.tokens = Embedding(weights / "tokens")
        self.positions = Embedding(weights / "positions")
        self.types = Embedding(weights / "types")
        self.norm = LayerNorm(weights / "norm", config.eps)
        options = BlockOptions(heads=config.heads, eps=config.eps, post_norm=True)
        self.blocks = [TransformerBlock(block, options) for block in weights / "blocks"]

    def __call__(self, ids: mx.array, types: mx.array | None = None, padding: Padding | None = None) -> mx.array:
        """(batch, time) ids to (batch, time, width). The caller keeps the length within `positions.rows`."""
        x = self.tokens(ids) + self.types(mx.zeros_like(ids) if types is None else types)
        x = self.norm(x + self.positions(mx.arange(ids.shape[1])))
        mask = key_mask(padding, ids.shape[1])
        for block in self.blocks:
            x = block(x, mask)
        return x
