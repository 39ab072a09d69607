"""The causal transformer of a codec: a sliding window, RoPE and layer scale, with its state in a `Carry`."""

from dataclasses import dataclass

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.attention import join_heads, split_heads
from mlx_engines.nn.cache import KeysAndValues
from mlx_engines.nn.rope import ComputedRope, UnfusedRope
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.transformer import BlockOptions, TransformerBlock
from mlx_engines.nn.weights import Weights

_MASKED = -1e4  # added to a score that must not count; finite, for CoreML


@dataclass(frozen=True, kw_only=True)
class WindowTransformerConfig:
    heads: int
    kv_heads: int
    head_width: int
    eps: float
    rope_theta: float
    rope_interleaved: bool
    window: int  # positions that one sees, its own among them


class WindowTransformer(nn.Module):
    """Its blocks are Llama's (RMS norm, gated MLP) or Mimi's (layer norm, plain MLP), as the tensors say.

    Positions count from the start of the stream, so that `rope` may be a table with rounding of its own.
    """

    def __init__(self, weights: Weights, config: WindowTransformerConfig, rope: UnfusedRope | None = None) -> None:
        super().__init__()
        self.name = weights.name
        self.window = config.window
        self.rope = (
            ComputedRope(config.head_width, config.rope_theta, config.rope_interleaved) if rope is None else rope
        )
        rms_norm = "layers.0.attention_norm.bias" not in weights
        options = BlockOptions(heads=config.heads, kv_heads=config.kv_heads, eps=config.eps, rms_norm=rms_norm)
        self.blocks = [TransformerBlock(block, options) for block in weights / "layers"]
        self.norm = options.norm(weights / "norm") if "norm" in weights else None

    def __call__(self, x: mx.array, carry: Carry | None = None) -> mx.array:
        length = x.shape[1]
        if not length:
            return x
        carry = carry or Carry(final=True)
        start = carry.held.get(self.name)
        # A whole signal has no past to make room for.
        past = 0 if start is None and carry.final else self.window - 1
        start = mx.zeros((1,), mx.int32) if start is None else start
        carry.held[self.name] = start + length
        queries, keys = start + mx.arange(length), start + mx.arange(-past, length)
        distance = queries[:, None] - keys
        mask = mx.where((keys >= 0) & (distance >= 0) & (distance < self.window), 0.0, _MASKED)
        rotate = self.rope.at(start, length)
        for index, block in enumerate(self.blocks):
            x = block(x, mask, _WindowCache(carry, f"{self.name}.layers.{index}", past), rotate=rotate)
        return x if self.norm is None else self.norm(x)


@dataclass(frozen=True)
class _WindowCache:
    """A layer's last `past` keys and values. Saved voices and CoreML packages hold them by these names."""

    carry: Carry
    name: str
    past: int

    def update_and_fetch(self, keys: mx.array, values: mx.array) -> KeysAndValues:
        return self._extended("keys", keys), self._extended("values", values)

    def _extended(self, side: str, x: mx.array) -> mx.array:
        return split_heads(self.carry.window(f"{self.name}.{side}", join_heads(x), self.past, 0), x.shape[1])
