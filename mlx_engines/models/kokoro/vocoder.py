"""iSTFTNet with a harmonic source and styled residual blocks."""

import math
from collections.abc import Iterator

import mlx.core as mx
from mlx import nn

from mlx_engines.dsp.istft import dft_matrices, overlap_add
from mlx_engines.models.kokoro.config import VocoderConfig
from mlx_engines.models.kokoro.styled import SnakeBlock
from mlx_engines.nn.activations import LeakyReLU
from mlx_engines.nn.conv import Conv1d, ConvTranspose1d, StridedConv1d
from mlx_engines.nn.padding import Padding
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights


class _Stage(nn.Module):
    def __init__(self, weights: Weights, config: VocoderConfig, index: int) -> None:
        super().__init__()
        self.activation = LeakyReLU(0.1)
        self.upsample = ConvTranspose1d(weights / "up", config.strides[index])
        stride = math.prod(config.strides[index + 1 :])
        edge = (stride + 1) // 2 if stride > 1 else 0
        self.source_conv = StridedConv1d(weights / "source.down", stride, (edge, edge))
        self.source_block = SnakeBlock(weights / "source.block", config.source_dilations)
        self.blocks = [SnakeBlock(*own) for own in zip(weights / "blocks", config.dilations, strict=True)]

    def steps(self, x: mx.array, spectrum: mx.array, style: mx.array, padding: Padding | None) -> Iterator[mx.array]:
        x = self.upsample(self.activation(x), padding or Carry(final=True))
        if self.source_conv.stride == 1:  # a centred STFT has one frame more
            x = mx.concatenate([x[:, 1:2], x], axis=1)
        x = x + self.source_block(self.source_conv(spectrum), style, padding)
        yield x
        total = self.blocks[0](x, style, padding)
        for block in self.blocks[1:]:
            yield total
            total = total + block(x, style, padding)
        yield total / len(self.blocks)


class Vocoder(nn.Module):
    def __init__(self, weights: Weights, config: VocoderConfig) -> None:
        super().__init__()
        self.name = weights.name
        self.stages = [_Stage(stage, config, index) for index, stage in enumerate(weights / "stages")]
        self.activation = LeakyReLU(0.01)
        self.conv_post = Conv1d(weights / "post")
        self.fft_size = len(self.conv_post.weight) - 2
        self.hop = config.hop
        self.samples_in_a_step = math.prod(config.strides) * config.hop
        self._inverse_dft = dft_matrices(self.fft_size)[1]

    def __call__(self, x: mx.array, spectrum: mx.array, style: mx.array, padding: Padding | None = None) -> mx.array:
        """(batch, steps, width) to (batch, samples). `spectrum` is the source's."""
        *_, samples = self.steps(x, spectrum, style, padding)
        return samples

    def steps(
        self, x: mx.array, spectrum: mx.array, style: mx.array, padding: Padding | None = None
    ) -> Iterator[mx.array]:
        """The work so far after each residual block, and last the samples, so that a caller can pause between them."""
        for stage in self.stages:
            for x in stage.steps(x, spectrum, style, padding):  # noqa: B020 (the last is the stage's output)
                yield x
        level, angle = mx.split(self.conv_post(self.activation(x), padding).astype(mx.float32), 2, axis=-1)
        magnitude, phase = mx.exp(level), mx.sin(angle)
        frames = mx.concatenate([magnitude * mx.cos(phase), magnitude * mx.sin(phase)], axis=-1) @ self._inverse_dft
        carry = padding or Carry(final=True)
        yield overlap_add(f"{self.name}.istft", frames, self.hop, carry, masked=padding is not None).astype(x.dtype)
