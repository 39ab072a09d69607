"""Higgs Audio v2's tokenizer: DAC, whose latents are quantised together with HuBERT's features."""

import math

import mlx.core as mx
from mlx import nn

from mlx_engines.models.omnivoice.config import EncoderConfig
from mlx_engines.networks.codecs.quantizer import ResidualQuantizer
from mlx_engines.networks.hifigan import Dilations, HifiGan, HifiGanConfig, ResidualBlock
from mlx_engines.networks.hubert import Hubert
from mlx_engines.nn.activations import Activation, Snake, elu, mean
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

_HUBERT_PADDING = 160  # samples at each end


class Codec(nn.Module):
    def __init__(self, weights: Weights, config: HifiGanConfig) -> None:
        super().__init__()
        self.quantizer = ResidualQuantizer(weights / "quantizer")
        self.acoustic_proj = Linear(weights / "acoustic")
        # DAC's decoder is a HiFi-GAN with one residual block in each stage. This one has no tanh.
        self.decoder = HifiGan(weights / "decoder", config, Snake, Snake)
        for stage in self.decoder.stages:
            stage.upsample.trim = math.ceil(stage.upsample.stride / 2)  # of an odd overhang, the left loses more
        self.hop = self.decoder.hop

    def __call__(self, codes: mx.array, carry: Carry) -> mx.array:
        """(batch, frames, codebooks) to (batch, samples)."""
        return self.decoder(self.acoustic_proj(self.quantizer.decode(codes)), carry)


class Encoder(nn.Module):
    def __init__(self, weights: Weights, config: EncoderConfig) -> None:
        super().__init__()
        self.acoustic = AcousticEncoder(weights / "acoustic", config)
        self.semantic = SemanticEncoder(weights / "semantic", config)
        self.fusion = Linear(weights / "fusion")

    def __call__(self, samples: mx.array, resampled: mx.array) -> mx.array:
        """A whole number of frames' samples, at the codec's rate and at HuBERT's, to the latents that are quantised."""
        return self.fusion(mx.concatenate([self.acoustic(samples), self.semantic(resampled)], axis=-1))


class AcousticEncoder(nn.Module):
    def __init__(self, weights: Weights, config: EncoderConfig) -> None:
        super().__init__()
        self.conv_pre = Conv1d(weights / "pre")
        self.stages = [
            _AcousticStage(stage, config.dilations, stride)
            for stage, stride in zip(weights / "stages", config.strides, strict=True)
        ]
        self.activation = Snake(weights / "activation")
        self.conv_post = Conv1d(weights / "post")

    def __call__(self, samples: mx.array) -> mx.array:
        x = self.conv_pre(samples[..., None])
        for stage in self.stages:
            x = stage(x)
        return self.conv_post(self.activation(x))


class _AcousticStage(nn.Module):
    def __init__(self, weights: Weights, dilations: Dilations, stride: int) -> None:
        super().__init__()
        self.block = ResidualBlock(weights / "block", dilations, Snake, causal=False)
        self.activation = Snake(weights / "activation")
        padding = math.ceil(stride / 2)
        self.downsample = StridedConv1d(weights / "down", stride, (padding, padding))

    def __call__(self, x: mx.array) -> mx.array:
        return self.downsample(self.activation(self.block(x, Carry(final=True))))


class SemanticEncoder(nn.Module):
    """It reads the mean of all HuBERT's hidden states. That pools over time, so pad no row."""

    def __init__(self, weights: Weights, config: EncoderConfig) -> None:
        super().__init__()
        self.hubert = Hubert(weights / "hubert", config.hubert)
        self.stride = config.hubert_stride
        self.conv_pre = Conv1d(weights / "pre")
        stages = list(weights / "stages")
        self.blocks = [
            ResidualBlock(stage / "block", config.semantic_dilations, lambda _: Activation(elu), causal=False)
            for stage in stages
        ]
        self.convs = [Conv1d(stage / "conv") for stage in stages]

    def __call__(self, samples: mx.array) -> mx.array:
        states = self.hubert.hidden_states(mx.pad(samples, [(0, 0), (_HUBERT_PADDING, _HUBERT_PADDING)]))
        x = self.conv_pre(mean(*(state[:, :: self.stride] for state in states)))
        for block, conv in zip(self.blocks, self.convs, strict=True):
            x = conv(block(x, Carry(final=True)))
        return x
