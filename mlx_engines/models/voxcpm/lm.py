"""The two language models as one stack: the semantic one, its quantiser, and the acoustic one that adds the detail."""

from collections.abc import Sequence
from dataclasses import replace

import mlx.core as mx
from mlx import nn

from mlx_engines.models.voxcpm.config import Config
from mlx_engines.nn.activations import silu
from mlx_engines.nn.cache import DecoderCache
from mlx_engines.nn.decoder import CausalStack, Decoder
from mlx_engines.nn.linear import Embedding, Linear, optional_linear
from mlx_engines.nn.transformer import MLP
from mlx_engines.nn.weights import Weights


def nearest_levels(x: mx.array) -> mx.array:
    """The model's only discrete choices, besides when to stop."""
    return mx.round(x)


class ScalarQuantizer(nn.Module):
    def __init__(self, weights: Weights, levels: int) -> None:
        super().__init__()
        self.in_proj = Linear(weights / "in")
        self.out_proj = Linear(weights / "out")
        self.levels = levels

    def __call__(self, x: mx.array, straight_through: bool) -> mx.array:
        exact = mx.tanh(self.in_proj(x).astype(mx.float32)) * self.levels
        chosen = nearest_levels(exact)
        if straight_through:
            chosen = exact + mx.stop_gradient(chosen - exact)
        return self.out_proj((chosen / self.levels).astype(x.dtype))


class LanguageModels(CausalStack):
    """An input has one channel more than the width, which is 1 at a patch and 0 at a token of text."""

    def __init__(self, weights: Weights, config: Config) -> None:
        super().__init__()
        self.text_embedding = Embedding(weights / "text")
        # This stack is the stepwise one, or its parts would be tuned twice.
        self.semantic = Decoder(weights / "semantic", config.semantic.block(), config.semantic.rope(), stepwise=False)
        self.quantizer = ScalarQuantizer(weights / "quantizer", config.levels)
        self.fusion = optional_linear(weights, "fusion")
        self.acoustic = Decoder(weights / "acoustic", config.acoustic.block(), config.acoustic.rope(), stepwise=False)
        self.stop = MLP(weights / "stop", silu)
        self.stepwise = True

    def new_cache(self, block: int = 256) -> DecoderCache:
        return DecoderCache.empty(len(self.semantic.blocks) + len(self.acoustic.blocks), block)

    def text_inputs(self, ids: Sequence[int]) -> mx.array:
        return self._marked(self.text_embedding(mx.array([list(ids)], mx.int32)), 0)

    def patch_inputs(self, embedded: mx.array) -> mx.array:
        return self._marked(embedded, 1)

    def __call__(self, x: mx.array, cache: DecoderCache | None = None, *, straight_through: bool = False) -> mx.array:
        """The semantic and the acoustic hidden states, side by side. `straight_through` is for gradients."""
        first = second = None
        if cache is not None:
            depth = len(self.semantic.blocks)
            first, second = replace(cache, layers=cache.layers[:depth]), replace(cache, layers=cache.layers[depth:])
            cache.length = cache.length + x.shape[1]
        embedded, is_patch = x[..., :-1], x[..., -1:] > 0.5
        hidden = self.semantic(embedded, first)
        hidden, heard = mx.where(is_patch, self.quantizer(hidden, straight_through), hidden), embedded * is_patch
        fused = hidden + heard if self.fusion is None else self.fusion(mx.concatenate([hidden, heard], axis=-1))
        return mx.concatenate([hidden, self.acoustic(fused, second)], axis=-1)

    def stop_logits(self, hidden: mx.array) -> mx.array:
        """For going on after the patch that `hidden` leads to, and for ending with it."""
        return self.stop(hidden[..., : self.text_embedding.dims])

    def _marked(self, x: mx.array, mark: int) -> mx.array:
        return mx.pad(x.astype(self.text_embedding.dtype), [(0, 0), (0, 0), (0, 1)], constant_values=mark)
