"""Multi-head attention: self or cross, grouped-query, rotary and cached, by its options."""

from collections.abc import Callable

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.cache import KeysAndValues, LayerCache
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.norm import RMSNorm
from mlx_engines.nn.rope import HeadGains, Rotate
from mlx_engines.nn.weights import Weights

# "causal", an array to add to the scores, or one that is true where attention may go.
Mask = mx.array | str | None
Kernel = Callable[[mx.array, mx.array, mx.array, float, Mask], mx.array]


def split_heads(x: mx.array, heads: int) -> mx.array:
    """(batch, time, width) to (batch, heads, time, width / heads)."""
    return mx.unflatten(x, -1, (heads, -1)).transpose(0, 2, 1, 3)


def join_heads(x: mx.array) -> mx.array:
    return x.transpose(0, 2, 1, 3).flatten(-2)


def causal_mask(queries: int, keys: int) -> mx.array:
    """The queries are the last of the keys' positions."""
    return mx.arange(keys) <= mx.arange(keys - queries, keys)[:, None]


def fused_attention(queries: mx.array, keys: mx.array, values: mx.array, scale: float, mask: Mask) -> mx.array:
    if isinstance(mask, mx.array) and mask.dtype != mx.bool_:
        mask = mask.astype(queries.dtype)
    return mx.fast.scaled_dot_product_attention(queries, keys, values, scale=scale, mask=mask)


class Probe:
    """Pass one to a layer to learn its attention weights, which the fused kernel does not give."""

    def record(self, queries: mx.array, keys: mx.array, scale: float, mask: Mask) -> None:
        self._inputs = queries, keys, scale, mask

    def weights(self, head: int | None = None) -> mx.array:
        """(batch, heads, queries, keys). A grouped-query layer gives one head at a time."""
        queries, keys, scale, mask = self._inputs
        if head is not None:
            group = head * keys.shape[1] // queries.shape[1]
            queries, keys = queries[:, head : head + 1], keys[:, group : group + 1]
        scores = (queries * scale) @ keys.swapaxes(-1, -2)
        if isinstance(mask, str):
            mask = causal_mask(*scores.shape[2:])
        if mask is not None:
            scores = mx.where(mask, scores, -mx.inf) if mask.dtype == mx.bool_ else scores + mask.astype(scores.dtype)
        return mx.softmax(scores, axis=-1)


class Attention(nn.Module):
    """The projections are stored as one `qkv`, as a query's and one for keys and values, or as three."""

    def __init__(
        self,
        weights: Weights,
        heads: int,
        *,
        kv_heads: int | None = None,
        scale: float | None = None,
        qk_norm_eps: float | None = None,
        output: str = "out",
    ) -> None:
        """`qk_norm_eps` is for Qwen3's RMS norms of each head's queries and keys. `output` names that projection."""
        super().__init__()
        self.heads = heads
        self.kv_heads = kv_heads or heads
        if "qkv" in weights:
            self.qkv_proj = Linear(weights / "qkv")
        elif "key" in weights:
            self.q_proj, self.k_proj, self.v_proj = (Linear(weights / name) for name in ("query", "key", "value"))
        else:
            self.q_proj = Linear(weights.find("q", "query"))
            self.kv_proj = Linear(weights.find("kv", "key_value"))
        self.o_proj = Linear(weights / output)
        if qk_norm_eps is not None:
            self.q_norm, self.k_norm = (RMSNorm(weights / name, qk_norm_eps) for name in ("q_norm", "k_norm"))
        self.scale = scale or (self.o_proj.input_dims // heads) ** -0.5
        self.kernel: Kernel = fused_attention
        self.kv_heads_joined = 1  # neighbouring key and value heads that `kernel` takes as one, and the cache holds so
        self.scales_in_rotation = False  # whether `rotate` applies the weights of the norms of queries and keys

    def __call__(
        self,
        x: mx.array,
        mask: Mask = None,
        cache: LayerCache | None = None,
        *,
        memory: KeysAndValues | None = None,
        rotate: Rotate | None = None,
        probe: Probe | None = None,
        biased: bool = True,
    ) -> mx.array:
        """Attends to `x` after what the cache holds, or else to a `memory` from `project_memory`."""
        if memory is None:
            queries, keys, values = self._positioned(x, rotate)
        else:
            queries, (keys, values) = split_heads(self.q_proj(x), self.heads), memory
        if self.kv_heads_joined > 1:
            keys, values = (split_heads(join_heads(y), self.kv_heads // self.kv_heads_joined) for y in (keys, values))
        if cache is not None:
            keys, values = cache.update_and_fetch(keys, values)
        if probe is not None:
            probe.record(queries, keys, self.scale, mask)
        return self.attend(queries, keys, values, mask, biased=biased)

    def project(self, x: mx.array) -> tuple[mx.array, mx.array, mx.array]:
        """Queries, keys and values, each (batch, heads, time, head width)."""
        if "qkv_proj" not in self:
            return split_heads(self.q_proj(x), self.heads), *self.project_memory(x)
        heads = split_heads(self.qkv_proj(x), self.heads + 2 * self.kv_heads)
        queries, keys, values = mx.split(heads, [self.heads, self.heads + self.kv_heads], axis=1)
        return queries, keys, values

    def project_memory(self, source: mx.array) -> KeysAndValues:
        """The keys and values for cross-attention, which are computed once for all steps."""
        if "kv_proj" not in self:
            return split_heads(self.k_proj(source), self.kv_heads), split_heads(self.v_proj(source), self.kv_heads)
        keys, values = mx.split(split_heads(self.kv_proj(source), 2 * self.kv_heads), 2, axis=1)
        return keys, values

    def attend(
        self, queries: mx.array, keys: mx.array, values: mx.array, mask: Mask = None, *, biased: bool = True
    ) -> mx.array:
        return self.o_proj(join_heads(self.kernel(queries, keys, values, self.scale, mask)), biased=biased)

    def _positioned(self, x: mx.array, rotate: Rotate | None) -> tuple[mx.array, mx.array, mx.array]:
        """The projections, with queries and keys normalised and rotated: both in one call wherever they can be."""
        if rotate is None or "qkv_proj" not in self or ("q_norm" in self and not self.scales_in_rotation):
            queries, keys, values = self.project(x)
            if "q_norm" in self:
                queries, keys = self.q_norm(queries), self.k_norm(keys)
            return (queries, keys, values) if rotate is None else (rotate(queries), rotate(keys), values)
        heads = split_heads(self.qkv_proj(x), self.heads + 2 * self.kv_heads)
        both, values = mx.split(heads, [self.heads + self.kv_heads], axis=1)
        if self.scales_in_rotation:
            gains = HeadGains(self.heads, self.q_norm.weight, self.k_norm.weight)
            both = rotate(mx.fast.rms_norm(both, None, self.q_norm.eps), gains)
        else:
            both = rotate(both)
        queries, keys = mx.split(both, [self.heads], axis=1)
        return queries, keys, values
