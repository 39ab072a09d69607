"""A causal stack of transformer blocks: embeddings in, hidden states out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import gelu_tanh
from mlx_engines.nn.attention import Mask, Probe
from mlx_engines.nn.cache import DecoderCache, KeysAndValues
from mlx_engines.nn.linear import Embedding
from mlx_engines.nn.positions import positions_from
from mlx_engines.nn.rope import Rope, UnfusedRope
from mlx_engines.nn.transformer import BlockOptions, TransformerBlock
from mlx_engines.nn.weights import Weights


class CausalStack(nn.Module):
    """What the token loop and its prompts need of a decoder."""

    stepwise: bool  # whether most calls have a position or two, so that their time goes in reading the weights

    def new_cache(self, block: int = 256) -> DecoderCache:
        raise NotImplementedError

    def __call__(self, x: mx.array, cache: DecoderCache | None = None) -> mx.array:
        """(batch, time, width), continuing from the cache. Without one, rows may be padded on the right."""
        raise NotImplementedError


class Decoder(CausalStack):
    """Learnt positions and a last norm are used where the bundle has them."""

    def __init__(
        self, weights: Weights, options: BlockOptions, rope: Rope | UnfusedRope | None = None, *, stepwise: bool = True
    ) -> None:
        super().__init__()
        self.positions = None
        if "positions" in weights:
            self.positions = Embedding(weights, "positions.weight" if "positions.weight" in weights else "positions")
        self.blocks = [TransformerBlock(block, options) for block in weights.find("layers", "blocks")]
        self.norm = options.norm(weights / "norm") if "norm" in weights else None
        self.rope = rope
        self.stepwise = stepwise

    def new_cache(self, block: int = 256) -> DecoderCache:
        return DecoderCache.empty(len(self.blocks), block)

    def project_memory(self, source: mx.array) -> list[KeysAndValues]:
        """For `DecoderCache.memory`."""
        return [block.project_memory(source) for block in self.blocks]

    def __call__(
        self,
        x: mx.array,
        cache: DecoderCache | None = None,
        *,
        mask: Mask = None,
        memory_masks: Sequence[mx.array | None] | None = None,
        probes: Mapping[int, Probe] | None = None,
    ) -> mx.array:
        """(batch, time, width), continuing from the cache. Without one, rows may be padded on the right.

        `mask` replaces the causal one. `memory_masks` has one for each layer, and replaces the cache's. `probes` are
        by layer.
        """
        cache = cache or DecoderCache([None] * len(self.blocks))
        length, offset = x.shape[1], cache.offset
        mask = cache.mask(length) if mask is None else mask
        if self.positions is not None:
            rows = slice(offset, offset + length) if isinstance(offset, int) else positions_from(offset, length)
            x = x + self.positions(rows).astype(x.dtype)
        rotate = None if self.rope is None else self.rope.at(offset, length)
        for index, block in enumerate(self.blocks):
            x = block(
                x,
                mask,
                cache.layers[index],
                rotate=rotate,
                memory=None if cache.memory is None else cache.memory[index],
                memory_mask=cache.memory_mask if memory_masks is None else memory_masks[index],
                probe=probes.get(index) if probes else None,
            )
        cache.length = cache.length + length
        return x if self.norm is None else self.norm(x)


@dataclass(frozen=True, kw_only=True)
class LanguageModelConfig:
    kind: Literal["llama", "qwen3", "gpt2"]
    heads: int
    head_width: int
    eps: float
    kv_heads: int | None = None
    rope_theta: float = 10_000
    rope_scaling: dict[str, Any] | None = None
    rope_interleaved: bool = False


def language_model(weights: Weights, config: LanguageModelConfig, rope: UnfusedRope | None = None) -> Decoder:
    """A Llama, Qwen3 or GPT-2 stack. `rope` replaces the one that the config describes."""
    if config.kind == "gpt2":
        return Decoder(weights, BlockOptions(heads=config.heads, eps=config.eps, activation=gelu_tanh))
    options = BlockOptions(
        heads=config.heads, kv_heads=config.kv_heads, eps=config.eps, rms_norm=True, qk_norm=config.kind == "qwen3"
    )
    if rope is not None:
        return Decoder(weights, options, rope)
    fused = Rope(config.head_width, config.rope_theta, config.rope_interleaved, config.rope_scaling)
    return Decoder(weights, options, fused)
