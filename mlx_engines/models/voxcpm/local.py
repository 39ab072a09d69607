"""The transformers that see one patch: the encoder that embeds it, and the DiT that makes it."""

from dataclasses import replace

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.models.voxcpm.config import Config, StackConfig
from mlx_engines.nn.activations import silu
from mlx_engines.nn.attention import Attention, Mask, join_heads
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.positions import timescales
from mlx_engines.nn.transformer import MLP, TransformerBlock
from mlx_engines.nn.weights import Weights

_TIME_SCALE = 1000
_FEW_POSITIONS = 8


class _LocalAttention(Attention):
    """Metal fuses no attention of a few positions with many heads to a key's. So those heads become positions."""

    def attend(
        self, queries: mx.array, keys: mx.array, values: mx.array, mask: Mask = None, *, biased: bool = True
    ) -> mx.array:
        batch, _, length, width = queries.shape
        if length > _FEW_POSITIONS:
            return super().attend(queries, keys, values, biased=biased)
        attended = self.kernel(queries.reshape(batch, self.kv_heads, -1, width), keys, values, self.scale, None)
        return self.o_proj(join_heads(attended.reshape(queries.shape)), biased=biased)


class LocalStack(nn.Module):
    """Every position attends to all the others."""

    def __init__(self, weights: Weights, config: StackConfig) -> None:
        super().__init__()
        options = replace(config.block(), attention=_LocalAttention)
        self.blocks = [TransformerBlock(block, options) for block in weights / "layers"]
        self.norm = options.norm(weights / "norm")
        self.rope = config.rope()

    def __call__(self, x: mx.array, wanted: slice) -> mx.array:
        rotate = None if self.rope is None else self.rope.at(0, x.shape[1])
        for block in self.blocks:
            x = block(x, rotate=rotate)
        return self.norm(x[:, wanted])


class PatchEncoder(nn.Module):
    def __init__(self, weights: Weights, config: StackConfig) -> None:
        super().__init__()
        self.in_proj = Linear(weights / "in")
        self.summary = weights.array("summary")  # the position whose output stands for the patch
        self.stack = LocalStack(weights / "stack", config)
        self.out_proj = Linear(weights / "out")

    def __call__(self, patches: mx.array) -> mx.array:
        """(patches, frames, channels) to (patches, 1, the language models' width)."""
        summary = mx.broadcast_to(self.summary.astype(patches.dtype), (len(patches), 1, len(self.summary)))
        return self.out_proj(self.stack(mx.concatenate([summary, self.in_proj(patches)], axis=1), slice(1)))


class PatchDiT(nn.Module):
    """Its positions are the language models' states, the time, the patch before, and the noisy patch."""

    def __init__(self, weights: Weights, config: Config) -> None:
        super().__init__()
        self.semantic_proj = Linear(weights / "semantic")
        self.acoustic_proj = Linear(weights / "acoustic")
        self.time_mlp = MLP(weights / "time", silu)
        self.step_mlp = MLP(weights / "step", silu)
        self.previous_proj = Linear(weights / "previous")
        self.in_proj = Linear(weights / "in")
        self.stack = LocalStack(weights / "stack", config.flow)
        self.out_proj = Linear(weights / "out")
        self.sums_conditions = config.version == 1  # both states and the time share one position

    @property
    def dtype(self) -> mx.Dtype:
        return self.in_proj.dtype

    def embed_times(self, times: np.ndarray, sizes: np.ndarray) -> mx.array:
        """(steps, width). The sinusoids are the host's: half precision cannot hold angles of up to 1000."""
        half = self.time_mlp.up_proj.input_dims // 2

        def sinusoids(values: np.ndarray) -> mx.array:
            angles = np.float32(_TIME_SCALE) * values[:, None] * timescales(half, half - 1)
            return mx.array(np.concatenate([np.sin(angles), np.cos(angles)], axis=1)).astype(self.dtype)

        return self.time_mlp(sinusoids(times)) + self.step_mlp(sinusoids(sizes))

    def embed_states(self, hidden: mx.array) -> mx.array:
        """From the language models' (batch, 1, twice their width)."""
        semantic, acoustic = mx.split(hidden.astype(self.dtype), 2, axis=-1)
        semantic, acoustic = self.semantic_proj(semantic), self.acoustic_proj(acoustic)
        return semantic + acoustic if self.sums_conditions else mx.concatenate([semantic, acoustic], axis=1)

    def __call__(self, x: mx.array, states: mx.array, time: mx.array, previous: mx.array) -> mx.array:
        """The velocity at `x`. The other three have been embedded; `time` is (width,) or (batch, 1, width)."""
        time = mx.broadcast_to(time, (len(x), 1, time.shape[-1]))
        conditions = [states + time] if self.sums_conditions else [states, time]
        positions = mx.concatenate([*conditions, previous, self.in_proj(x)], axis=1)
        return self.out_proj(self.stack(positions, slice(-x.shape[1], None)))
