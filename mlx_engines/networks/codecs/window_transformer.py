"""The causal transformer of a codec: a sliding window, RoPE and layer scale, with its state in a `Carry`.

A layer is Llama's (RMSNorm, `gate_up`) or Mimi's (LayerNorm, `up`), as its tensors say. `converters.codec` writes both.
"""

from collections.abc import Callable, Mapping
from typing import Any

import mlx.core as mx
import numpy as np

from mlx_engines.nn.attention import attend_heads
from mlx_engines.nn.decoder import GatedFeedForward
from mlx_engines.nn.layers import LayerNorm, Linear, RMSNorm, split_heads
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.transformer import FeedForward
from mlx_engines.nn.weights import Weights

Layer = Callable[[mx.array], mx.array]
# int32 positions (time,) to the cosines and sines of their angles, each (time, head width / 2).
Rotation = Callable[[mx.array], tuple[mx.array, mx.array]]

_HIDDEN = -1e4  # added to a score that must not count; finite, for CoreML


def plain_rotation(head_width: int, theta: float) -> Rotation:
    rates = mx.array(1 / np.float32(theta) ** (np.arange(0, head_width, 2, dtype=np.float32) / head_width))

    def rotation(positions: mx.array) -> tuple[mx.array, mx.array]:
        angles = positions.astype(mx.float32)[:, None] * rates
        return mx.cos(angles), mx.sin(angles)

    return rotation


class WindowTransformer:
    """(batch, time, width) to the same. A position sees `config["window"]` positions, its own among them.

    Positions count from the start of the stream, so that `rotation` may be a table with rounding of its own.
    """

    def __init__(self, weights: Weights, config: Mapping[str, Any], rotation: Rotation | None = None) -> None:
        self.name = weights.name
        self.window = config["window"]
        self.rotation = rotation or plain_rotation(config["head_width"], config["rope_theta"])
        self.layers = [_Layer(layer, config) for layer in weights / "layers"]
        self.norm = _norm(weights / "norm", config["eps"]) if "norm" in weights else None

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
        behind = queries[:, None] - keys
        mask = mx.where((keys >= 0) & (behind >= 0) & (behind < self.window), 0.0, _HIDDEN)
        cos, sin = (part[:, None] for part in self.rotation(queries))
        for layer in self.layers:
            x = layer(x, cos, sin, mask, carry, past)
        return self.norm(x) if self.norm else x


class _Layer:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.name = weights.name
        self.heads, self.kv_heads, self.head_width = config["heads"], config["kv_heads"], config["head_width"]
        self.interleaved = config["rope_interleaved"]
        self.attention_norm = _norm(weights / "attention_norm", config["eps"])
        self.qkv, self.out = Linear(weights / "qkv"), Linear(weights / "out")
        self.mlp_norm = _norm(weights / "mlp_norm", config["eps"])
        self.mlp: Layer = GatedFeedForward(weights) if "gate_up" in weights else FeedForward(weights)
        self.attention_scale, self.mlp_scale = weights.array("attention_scale"), weights.array("mlp_scale")

    def __call__(self, x: mx.array, cos: mx.array, sin: mx.array, mask: mx.array, carry: Carry, past: int) -> mx.array:
        keys_at, values_at = self.heads * self.head_width, (self.heads + self.kv_heads) * self.head_width
        qkv = self.qkv(self.attention_norm(x))
        turned = self._rotate(qkv[..., :values_at], cos, sin)
        keys = carry.window(f"{self.name}.keys", turned[..., keys_at:], past, 0)
        values = carry.window(f"{self.name}.values", qkv[..., values_at:], past, 0)
        queries = split_heads(turned[..., :keys_at], self.heads)
        seen = attend_heads(queries, split_heads(keys, self.kv_heads), split_heads(values, self.kv_heads), mask)
        x = x + self.attention_scale * self.out(seen)
        return x + self.mlp_scale * self.mlp(self.mlp_norm(x))

    def _rotate(self, x: mx.array, cos: mx.array, sin: mx.array) -> mx.array:
        pairs, axis = ((self.head_width // 2, 2), -1) if self.interleaved else ((2, self.head_width // 2), -2)
        real, imaginary = (part.squeeze(axis) for part in mx.split(x.reshape(*x.shape[:2], -1, *pairs), 2, axis))
        return mx.stack([real * cos - imaginary * sin, imaginary * cos + real * sin], axis).reshape(x.shape)


def _norm(weights: Weights, eps: float) -> Layer:
    return LayerNorm(weights, eps) if "bias" in weights else RMSNorm(weights, eps)
