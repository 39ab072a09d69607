"""BERT's encoder, and ALBERT's, which widens its embeddings and repeats one block."""

from dataclasses import dataclass

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import gelu, gelu_tanh
from mlx_engines.nn.linear import Embedding, optional_linear
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.padding import Padding, key_mask
from mlx_engines.nn.transformer import BlockOptions, TransformerBlock
from mlx_engines.nn.weights import Weights


@dataclass(frozen=True, kw_only=True)
class BertConfig:
    heads: int
    eps: float
    repeats: int = 1
    tanh_gelu: bool = False


class Bert(nn.Module):
    def __init__(self, weights: Weights, config: BertConfig) -> None:
        super().__init__()
        self.tokens = Embedding(weights / "tokens")
        self.positions = Embedding(weights / "positions")
        self.types = Embedding(weights / "types")
        self.norm = LayerNorm(weights / "norm", config.eps)
        self.input_proj = optional_linear(weights, "input")
        self.repeats = config.repeats
        activation = gelu_tanh if config.tanh_gelu else gelu
        options = BlockOptions(heads=config.heads, eps=config.eps, post_norm=True, activation=activation)
        self.blocks = [TransformerBlock(block, options) for block in weights / "blocks"]

    def __call__(self, ids: mx.array, types: mx.array | None = None, padding: Padding | None = None) -> mx.array:
        """(batch, time) ids to (batch, time, width). The caller keeps the length within `positions.rows`."""
        x = self.tokens(ids) + self.types(mx.zeros_like(ids) if types is None else types)
        x = self.norm(x + self.positions(mx.arange(ids.shape[1])))
        if self.input_proj is not None:
            x = self.input_proj(x)
        mask = key_mask(padding, ids.shape[1])
        for block in self.blocks * self.repeats:
            x = block(x, mask)
        return x
