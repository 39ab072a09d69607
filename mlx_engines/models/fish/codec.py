"""The 44.1 kHz codec, both ways. Every layer is causal, so both ways run in blocks with a `Carry`."""

import itertools
import math

import mlx.core as mx
from mlx import nn

from mlx_engines.models.fish.config import CodecConfig, EncoderConfig
from mlx_engines.models.fish.rotation import rounded_rope
from mlx_engines.networks.codecs.quantizer import ResidualQuantizer
from mlx_engines.networks.codecs.vocoder import CausalVocoder, ConvNeXt
from mlx_engines.networks.codecs.window_transformer import WindowTransformer, WindowTransformerConfig
from mlx_engines.networks.hifigan import Dilations, ResidualBlock
from mlx_engines.nn.activations import Snake, tanh
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.streaming import Carry, chunk_spans
from mlx_engines.nn.weights import Weights

_POSITIONS = 4096  # the longest segment in frames, and more than the longest clip takes at four to a frame
_BLOCK = 64  # frames encoded at once


def _transformer(weights: Weights, config: WindowTransformerConfig) -> WindowTransformer:
    return WindowTransformer(weights, config, rounded_rope(config.head_width, config.rope_theta, _POSITIONS))


class Codec(nn.Module):
    def __init__(self, weights: Weights, config: CodecConfig) -> None:
        super().__init__()
        self.quantizer = ResidualQuantizer(weights / "quantizer", cosine=True)
        self.transformer = _transformer(weights / "transformer", config.transformer)
        self.vocoder = CausalVocoder(weights / "vocoder", config.vocoder)
        self._last_codes = mx.array([len(codebook.vectors) - 1 for codebook in self.quantizer.codebooks], mx.int32)

    def __call__(self, codes: mx.array, carry: Carry) -> mx.array:
        """(batch, frames, codebooks) to (batch, samples)."""
        return tanh(self.vocoder(self.latents(codes, carry), carry))

    def latents(self, codes: mx.array, carry: Carry) -> mx.array:
        # The fast model can choose among more codes than a residual codebook has.
        return self.transformer(self.quantizer.decode(mx.minimum(codes, self._last_codes)), carry)


class Encoder(nn.Module):
    def __init__(self, weights: Weights, config: EncoderConfig) -> None:
        super().__init__()
        self.conv_pre = Conv1d(weights / "pre", causal=True)
        self.stages = [
            _EncoderStage(stage, config.dilations, stride)
            for stage, stride in zip(weights / "stages", config.strides, strict=True)
        ]
        self.inner = _transformer(weights / "inner", config.inner)
        self.activation = Snake(weights / "activation")
        self.conv_post = Conv1d(weights / "post", causal=True)
        later = list(zip(weights / "downsamplers", config.factors, strict=True))
        self.downsamplers = [_Downsampler(stage / "down", factor) for stage, factor in later]
        self.blocks = [ConvNeXt(stage / "block") for stage, _ in later]
        self.outer = _transformer(weights / "outer", config.outer)
        self.hop = math.prod([*config.strides, *config.factors])

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        """(batch, a whole number of frames' samples, 1) to the latents (batch, frames, width) that are quantised."""
        x = self.conv_pre(x, carry)
        for stage in self.stages:
            x = stage(x, carry)
        x = self.conv_post(self.activation(self.inner(x, carry)), carry)
        for downsample, block in zip(self.downsamplers, self.blocks, strict=True):
            x = block(downsample(x, carry), carry)
        return self.outer(x, carry)

    def encode(self, samples: mx.array) -> mx.array:
        """A whole clip, (samples,), in blocks. Silence fills the last frame."""
        x = mx.pad(samples, (0, -len(samples) % self.hop))[None, :, None]
        carry, blocks = Carry(), []
        for span, carry.final in chunk_spans(x.shape[1], itertools.repeat(_BLOCK * self.hop)):
            blocks.append(self(x[:, span], carry))
            mx.eval(blocks[-1], carry.held)
        return mx.concatenate(blocks, axis=1)


class _EncoderStage(nn.Module):
    def __init__(self, weights: Weights, dilations: Dilations, stride: int) -> None:
        super().__init__()
        self.block = ResidualBlock(weights / "block", dilations, Snake, causal=True)
        self.activation = Snake(weights / "activation")
        self.downsample = _Downsampler(weights / "down", stride)

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        return self.downsample(self.activation(self.block(x, carry)), carry)


class _Downsampler(nn.Module):
    """A causal strided convolution, for blocks that are a whole number of strides."""

    def __init__(self, weights: Weights, stride: int) -> None:
        super().__init__()
        self.name = weights.name
        self.history = weights.shape()[1] - stride
        self.conv = StridedConv1d(weights, stride)

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        return self.conv(carry.window(self.name, x, self.history, 0))
