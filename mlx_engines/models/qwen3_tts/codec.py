"""The 12.5 Hz codec. Its first codebook and the others are two quantisers, side by side."""

from typing import Literal

import mlx.core as mx
from mlx import nn

from mlx_engines.models.qwen3_tts.config import CodecConfig
from mlx_engines.networks.codecs.quantizer import ResidualQuantizer
from mlx_engines.networks.codecs.vocoder import CausalVocoder
from mlx_engines.networks.codecs.window_transformer import WindowTransformer, WindowTransformerConfig
from mlx_engines.nn.activations import elu
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights


class CodecDecoder(nn.Module):
    """Codes (batch, frames, codebooks) to samples (batch, frames * hop)."""

    def __init__(self, weights: Weights, config: CodecConfig) -> None:
        super().__init__()
        self.semantic = ResidualQuantizer(weights / "semantic")
        self.acoustic = ResidualQuantizer(weights / "acoustic")
        self.conv_pre = Conv1d(weights / "pre", causal=True)
        self.in_proj = Linear(weights / "input")
        self.transformer = WindowTransformer(weights / "transformer", config.transformer)
        self.out_proj = Linear(weights / "output")
        self.vocoder = CausalVocoder(weights / "vocoder", config.vocoder)

    def __call__(self, codes: mx.array, carry: Carry) -> mx.array:
        return mx.clip(self.vocoder(self.latents(codes, carry), carry), -1, 1)

    def latents(self, codes: mx.array, carry: Carry) -> mx.array:
        x = self.semantic.decode(codes[..., :1]) + self.acoustic.decode(codes[..., 1:])
        return self.out_proj(self.transformer(self.in_proj(self.conv_pre(x, carry)), carry))

    def state_after(self, codes: mx.array) -> dict[str, mx.array]:
        """What a carry holds once these have been decoded. The vocoder runs only on the frames that it remembers."""
        carry = Carry()
        self.vocoder(self.latents(codes, carry)[:, -self.vocoder.history :], carry)
        return carry.held


class CodecEncoder(nn.Module):
    """Mimi's encoder, over whole clips of one length."""

    def __init__(self, weights: Weights, config: WindowTransformerConfig) -> None:
        super().__init__()
        self.conv_pre = Conv1d(weights / "pre", causal=True)
        self.stages = [_EncoderStage(stage) for stage in weights / "stages"]
        self.conv_post = Conv1d(weights / "post", causal=True)
        self.transformer = WindowTransformer(weights / "transformer", config)
        self.downsample = _Downsampler(weights / "down", "edge")
        self.semantic = ResidualQuantizer(weights / "semantic")
        self.acoustic = ResidualQuantizer(weights / "acoustic")

    def __call__(self, samples: mx.array) -> mx.array:
        """(batch, time) to latents (batch, frames, width); a frame that has begun counts."""
        x = self.conv_pre(samples[..., None])
        for stage in self.stages:
            x = stage(x)
            mx.eval(x)
        return self.downsample(self.transformer(self.conv_post(elu(x))))

    def quantize(self, latents: mx.array) -> mx.array:
        return mx.concatenate([self.semantic.encode(latents), self.acoustic.encode(latents)], axis=-1)


class _EncoderStage(nn.Module):
    """SEANet's residual unit, then a strided convolution."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.conv = Conv1d(weights / "narrow", causal=True)
        self.pointwise = Linear(weights / "widen")
        self.downsample = _Downsampler(weights / "down", "constant")

    def __call__(self, x: mx.array) -> mx.array:
        return self.downsample(elu(x + self.pointwise(elu(self.conv(elu(x))))))


class _Downsampler(nn.Module):
    """A causal convolution of twice its stride in taps."""

    def __init__(self, weights: Weights, pad_mode: Literal["constant", "edge"]) -> None:
        super().__init__()
        self.conv = StridedConv1d(weights, weights.shape()[1] // 2)
        self.pad_mode = pad_mode

    def __call__(self, x: mx.array) -> mx.array:
        sides = (self.conv.stride, -x.shape[1] % self.conv.stride)
        return self.conv(mx.pad(x, [(0, 0), sides, (0, 0)], mode=self.pad_mode))
