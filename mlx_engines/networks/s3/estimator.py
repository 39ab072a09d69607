"""The S3 flow's velocity estimator: a U-Net of one resolution with causal convolutions, or of two with centred ones."""

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation, mish, silu
from mlx_engines.nn.chunked import attention_mask, layer_cache, padding_of
from mlx_engines.nn.conv import Conv1d, ConvTranspose1d, StridedConv1d
from mlx_engines.nn.linear import Linear, optional_linear
from mlx_engines.nn.norm import GroupNorm, LayerNorm
from mlx_engines.nn.padding import Padding, zero_padded
from mlx_engines.nn.positions import timescales
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.transformer import MLP, BlockOptions, TransformerBlock
from mlx_engines.nn.weights import Weights

_HEAD_WIDTH = 64
_GROUPS = 8


class ConvBlock(nn.Module):
    def __init__(self, weights: Weights, causal: bool, groups: int = _GROUPS) -> None:
        """A causal one normalises each frame alone. A centred one normalises `groups` of channels over all frames."""
        super().__init__()
        self.conv = Conv1d(weights / "conv", causal=causal)
        self.norm = LayerNorm(weights / "norm") if causal else GroupNorm(weights / "norm", groups)
        self.activation = Activation(mish)

    def __call__(self, x: mx.array, carry: Carry | None) -> mx.array:
        x = self.conv(x, carry)
        return self.activation(self.norm(x, padding_of(carry)) if isinstance(self.norm, GroupNorm) else self.norm(x))


class _Level(nn.Module):
    """A residual block conditioned on the timestep embedding, then transformer blocks."""

    def __init__(self, weights: Weights, causal: bool) -> None:
        super().__init__()
        self.name = weights.name
        self.block1 = ConvBlock(weights / "first", causal)
        self.time_proj = Linear(weights / "time")
        self.block2 = ConvBlock(weights / "second", causal)
        self.shortcut = Linear(weights / "shortcut")
        options = BlockOptions(heads=weights.shape("blocks.0.attention.out.weight")[1] // _HEAD_WIDTH)
        self.blocks = [TransformerBlock(block, options) for block in weights / "blocks"]

    def __call__(self, x: mx.array, time: mx.array, mask: mx.array | None, carry: Carry | None) -> mx.array:
        x = self.block2(self.block1(x, carry) + self.time_proj(time), carry) + self.shortcut(x)
        for index, block in enumerate(self.blocks):
            x = block(x, mask, layer_cache(carry, f"{self.name}.{index}"))
        return x


class Estimator(nn.Module):
    def __init__(self, weights: Weights, *, causal: bool = True) -> None:
        super().__init__()
        self.time_mlp = MLP(weights / "time", silu)
        half = self.time_mlp.up_proj.input_dims // 2
        self._frequencies = mx.array(timescales(half, half - 1))
        # A mean flow predicts the average velocity over a step, so it is conditioned on the step's end too.
        self.time_mixer = optional_linear(weights, "mixer")
        self.levels = [_Level(level, causal) for level in weights / "levels"]
        self.down_conv = Conv1d(weights / "down", causal=causal)
        self.up_conv = Conv1d(weights / "up", causal=causal)
        self.final_block = ConvBlock(weights / "last", causal)
        self.final_proj = Linear(weights / "out")

    def __call__(self, x: mx.array, times: mx.array, carry: Carry | None = None) -> mx.array:
        """`x` is the state with its conditions, (batch, frames, channels). `times` is the step's start and end.

        Attention is global, unless `carry` is a `ChunkCarry`. Each step of a stream has its own.
        """
        angles = 1000 * times.astype(mx.float32)[:, None] * self._frequencies
        ends = self.time_mlp(mx.concatenate([mx.sin(angles), mx.cos(angles)], axis=-1).astype(x.dtype))
        time = mish(ends[:1] if self.time_mixer is None else self.time_mixer(ends.reshape(1, -1)))
        x = self.up_conv(self._through_levels(x, time, carry), carry)
        return self.final_proj(self.final_block(x, carry))

    def _through_levels(self, x: mx.array, time: mx.array, carry: Carry | None) -> mx.array:
        mask = attention_mask(carry, x.shape[1])
        first, *middle, last = self.levels
        skip = first(x, time, mask, carry)
        x = self.down_conv(skip, carry)
        for level in middle:
            x = level(x, time, mask, carry)
        return last(mx.concatenate([x, skip], axis=-1), time, mask, carry)


class TwoLevelEstimator(Estimator):
    """CosyVoice 1's, which needs a whole signal. Its levels run at half the frame rate, but for the outer two."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights, causal=False)
        self.entry = _Level(weights / "entry", causal=False)
        self.downsample = StridedConv1d(weights / "halve", 2, (1, 1))
        self.upsample = ConvTranspose1d(weights / "double", 2)
        self.exit = _Level(weights / "exit", causal=False)

    def _through_levels(self, x: mx.array, time: mx.array, carry: Carry | None) -> mx.array:
        frames, padding = x.shape[1], padding_of(carry)
        halved = None if padding is None else Padding([(length + 1) // 2 for length in padding.lengths])
        mask = attention_mask(padding, frames)
        skip = self.entry(x, time, mask, padding)
        x = super()._through_levels(self.downsample(zero_padded(skip, padding)), time, halved)
        x = self.upsample(x, halved or Carry(final=True))[:, :frames]
        return self.exit(mx.concatenate([x, skip], axis=-1), time, mask, padding)
