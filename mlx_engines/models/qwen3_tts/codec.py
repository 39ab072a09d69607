"""The 12.5 Hz codec. Its first codebook and the others are two quantisers, side by side."""

from collections.abc import Mapping
from typing import Any

import mlx.core as mx

from mlx_engines.networks.codecs.quantizer import ResidualQuantizer
from mlx_engines.networks.codecs.vocoder import CausalVocoder
from mlx_engines.networks.codecs.window_transformer import WindowTransformer
from mlx_engines.nn.activations import elu
from mlx_engines.nn.conv import Conv1d, StridedConv1d
from mlx_engines.nn.layers import Linear
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights


class CodecDecoder:
    """Codes (1, frames, books) to samples (1, frames * hop)."""

    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.semantic, self.acoustic = ResidualQuantizer(weights / "semantic"), ResidualQuantizer(weights / "acoustic")
        self.pre = Conv1d(weights / "pre", causal=True)
        self.input, self.output = Linear(weights / "input"), Linear(weights / "output")
        self.transformer = WindowTransformer(weights / "transformer", config["transformer"])
        self.vocoder = CausalVocoder(weights / "vocoder", config["vocoder"])

    def __call__(self, codes: mx.array, carry: Carry) -> mx.array:
        return mx.clip(self.vocoder(self.latents(codes, carry), carry), -1, 1)

    def latents(self, codes: mx.array, carry: Carry) -> mx.array:
        x = self.semantic.decode(codes[..., :1]) + self.acoustic.decode(codes[..., 1:])
        return self.output(self.transformer(self.input(self.pre(x, carry)), carry))

    def state_after(self, codes: mx.array) -> dict[str, mx.array]:
        """What a carry holds once these have been decoded. The vocoder runs only on the frames that it remembers."""
        carry = Carry()
        self.vocoder(self.latents(codes, carry)[:, -self.vocoder.history :], carry)
        return carry.held


class CodecEncoder:
    """Mimi's encoder, over a whole clip."""

    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.pre, self.post = Conv1d(weights / "pre", causal=True), Conv1d(weights / "post", causal=True)
        self.stages = [
            (Conv1d(stage / "narrow", causal=True), Linear(stage / "widen"), _Downsampler(stage / "down", "constant"))
            for stage in weights / "stages"
        ]
        self.transformer = WindowTransformer(weights / "transformer", config)
        self.down = _Downsampler(weights / "down", "edge")
        self.semantic, self.acoustic = ResidualQuantizer(weights / "semantic"), ResidualQuantizer(weights / "acoustic")

    def latents(self, samples: mx.array) -> mx.array:
        """(1, time) to (1, frames, width); a frame that has begun counts."""
        x = self.pre(samples[..., None])
        for narrow, widen, down in self.stages:
            x = down(elu(x + widen(elu(narrow(elu(x))))))
            mx.eval(x)
        return self.down(self.transformer(self.post(elu(x))))

    def quantize(self, latents: mx.array) -> mx.array:
        return mx.concatenate([self.semantic.encode(latents), self.acoustic.encode(latents)], axis=-1)


class _Downsampler:
    """A causal convolution of twice its stride in taps."""

    def __init__(self, weights: Weights, pad_mode: str) -> None:
        self.conv = StridedConv1d(weights, weights.shape()[1] // 2, (0, 0))
        self.pad_mode = pad_mode

    def __call__(self, x: mx.array) -> mx.array:
        sides = (self.conv.stride, -x.shape[1] % self.conv.stride)
        return self.conv(mx.pad(x, [(0, 0), sides, (0, 0)], mode=self.pad_mode))  # type: ignore[arg-type]
