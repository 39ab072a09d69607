"""The diffusion transformer of F5-TTS and CosyVoice 3: a state and its context to a velocity.

Whatever does not depend on the state is computed apart, once: `context_proj` for a sequence, `modulations` for all
steps.
"""

from collections.abc import Sequence
from functools import partial

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.nn.activations import Activation, gelu_tanh, mish, silu
from mlx_engines.nn.attention import Attention, Mask, split_heads
from mlx_engines.nn.cache import LayerCache
from mlx_engines.nn.chunked import attention_mask, layer_cache, past_positions
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.positions import timescales
from mlx_engines.nn.rope import Rotate
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.transformer import MLP
from mlx_engines.nn.weights import Weights


class TimestepEmbedding(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.mlp = MLP(weights, silu)
        half = self.mlp.up_proj.input_dims // 2
        self.frequencies = timescales(half, half - 1)

    def __call__(self, times: np.ndarray, dtype: mx.Dtype = mx.float32) -> mx.array:
        """(count,) between 0 and 1 to (count, width). The angles are large, so the host takes their sines."""
        angles = 1000 * times.astype(np.float32)[:, None] * self.frequencies
        return self.mlp(mx.array(np.hstack([np.sin(angles), np.cos(angles)]), dtype))


class FirstHeadAttention(Attention):
    """Rotates before the heads are split, so that only the first has positions. Models before F5 v1 learnt it so."""

    def _positioned(self, x: mx.array, rotate: Rotate | None) -> tuple[mx.array, mx.array, mx.array]:
        queries, keys, values = mx.split(self.qkv_proj(x), 3, axis=-1)
        if rotate is not None:
            queries, keys = rotate(queries), rotate(keys)
        return split_heads(queries, self.heads), split_heads(keys, self.heads), split_heads(values, self.heads)


class DiTBlock(nn.Module):
    """A transformer block with adaptive layer norm: the timestep shifts, scales and gates each branch."""

    def __init__(self, weights: Weights, head_width: int, attention: type[Attention]) -> None:
        super().__init__()
        self.name = weights.name
        self.modulation = Linear(weights / "modulation")
        self.attention = attention(weights, weights.shape("out.weight")[1] // head_width)
        self.mlp = MLP(weights / "feed", gelu_tanh)

    def __call__(
        self, x: mx.array, modulation: mx.array, rotate: Rotate, mask: Mask = None, cache: LayerCache | None = None
    ) -> mx.array:
        shift, scale, gate, mlp_shift, mlp_scale, mlp_gate = mx.split(modulation, 6)
        x = x + gate * self.attention(_modulated(x, scale, shift), mask, cache, rotate=rotate)
        return x + mlp_gate * self.mlp(_modulated(x, mlp_scale, mlp_shift))


class Backbone(nn.Module):
    """What the DiT shares with E2's UNetT: the embeddings of time, input and position, and the output projection."""

    def __init__(self, weights: Weights, *, causal: bool = False) -> None:
        super().__init__()
        self.time_embedding = TimestepEmbedding(weights / "time")
        self.state_proj = Linear(weights / "state")
        self.context_proj = Linear(weights / "context")
        self.position_convs = [Conv1d(conv, causal=causal) for conv in weights / "positions"]
        self.activation = Activation(mish)
        self.inv_freq = weights.in_float32().array("rotary_rates")
        self.freeze(recurse=False)
        self.head_width = 2 * self.inv_freq.size
        self.out_proj = Linear(weights / "out")

    def input_embedding(self, x: mx.array, context: mx.array, carry: Carry | None = None) -> mx.array:
        x = position = self.state_proj(x) + context
        for conv in self.position_convs:
            position = self.activation(conv(position, carry))
        return x + position

    def rotation(self, offset: int = 0) -> Rotate:
        return partial(_rotated, periods=1 / self.inv_freq.astype(mx.float32), offset=offset)


class DiT(Backbone):
    def __init__(self, weights: Weights, *, rotates_all_heads: bool = False, causal: bool = False) -> None:
        """`causal` is for the convolutions. Attention is global, unless a call has a `ChunkCarry`."""
        super().__init__(weights, causal=causal)
        attention = Attention if rotates_all_heads else FirstHeadAttention
        self.blocks = [DiTBlock(block, self.head_width, attention) for block in weights / "blocks"]
        self.modulation = Linear(weights / "modulation")

    def modulations(self, times: mx.array) -> list[mx.array]:
        """From (steps, width) timestep embeddings: for each block and then the output, a row for each step."""
        activated = silu(times)
        return [*(block.modulation(activated) for block in self.blocks), self.modulation(activated)]

    def __call__(
        self, x: mx.array, context: mx.array, modulations: Sequence[mx.array], step: int, carry: Carry | None = None
    ) -> mx.array:
        """`context` is projected already. A single `x` is shared by all its rows, such as the branches of guidance."""
        x = self.input_embedding(x, context, carry)
        rotate = self.rotation(past_positions(carry))
        mask = attention_mask(carry, x.shape[1])
        for block, modulation in zip(self.blocks, modulations, strict=False):
            x = block(x, modulation[step], rotate, mask, layer_cache(carry, block.name))
        return self.out_proj(_modulated(x, *mx.split(modulations[-1][step], 2)))


def _rotated(x: mx.array, periods: mx.array, offset: int) -> mx.array:
    return mx.fast.rope(x, 2 * periods.size, traditional=True, base=None, scale=1, offset=offset, freqs=periods)


def _modulated(x: mx.array, scale: mx.array, shift: mx.array) -> mx.array:
    return mx.fast.layer_norm(x, 1 + scale, shift, 1e-6)
