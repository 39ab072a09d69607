"""mlx-lm's LoRA layers, in the place of our `Linear` and `Embedding`."""

from collections.abc import Callable

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.linear import Embedding, Linear, add_bias
from mlx_engines.nn.lm_parts import lm_module

_lora = lm_module("lora", "tuner")


class LoraLinear(_lora.LoRALinear):  # type: ignore[misc,name-defined]
    """It takes over the layer's bias, since callers may add that themselves."""

    def __init__(self, base: Linear, rank: int, scale: float, key: mx.array) -> None:
        super().__init__(base.input_dims, base.output_dims, rank, scale=scale)
        self.linear, self.bias, base.bias = base, base.bias, None
        self.input_dims, self.output_dims, self.dtype = base.input_dims, base.output_dims, base.dtype
        self.lora_a = _uniform((base.input_dims, rank), key)

    def __call__(self, x: mx.array, *, biased: bool = True) -> mx.array:
        return add_bias(super().__call__(x), self.bias if biased else None)

    def merged(self) -> mx.array:
        weight: mx.array = self.linear.expanded() + (self.scale * self.lora_b.T) @ self.lora_a.T
        return weight


class LoraEmbedding(_lora.LoRAEmbedding):  # type: ignore[misc,name-defined]
    def __init__(self, base: Embedding, rank: int, scale: float, key: mx.array) -> None:
        super().__init__(base.rows, base.dims, rank, scale=scale)
        self.embedding = base
        self.rows, self.dims, self.dtype = base.rows, base.dims, base.dtype
        self.lora_a = _uniform((base.rows, rank), key)

    def merged(self) -> mx.array:
        weight: mx.array = self.embedding.expanded() + (self.scale * self.lora_a) @ self.lora_b
        return weight


Adapter = LoraLinear | LoraEmbedding
ADAPTERS: dict[type[nn.Module], Callable[..., Adapter]] = {Linear: LoraLinear, Embedding: LoraEmbedding}


def _uniform(shape: tuple[int, ...], key: mx.array) -> mx.array:
    """mlx-lm's own distribution, from a key instead of the global state."""
    bound = shape[0] ** -0.5
    return mx.random.uniform(-bound, bound, shape, key=key)
