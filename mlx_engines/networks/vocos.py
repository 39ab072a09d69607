"""Vocos: ConvNeXt blocks at the frame rate, which predict a spectrum for the inverse STFT."""

import math

import mlx.core as mx
from mlx import nn

from mlx_engines.dsp.istft import dft_matrices, overlap_add
from mlx_engines.networks.codecs.vocoder import ConvNeXt
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.norm import LayerNorm
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

_MAX_MAGNITUDE = 100


class VocosBackbone(nn.Module):
    """The ConvNeXt blocks and a linear head. Semantic codecs use it too."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.embed = Conv1d(weights / "embed")
        self.norm = LayerNorm(weights / "norm", 1e-6)
        self.blocks = [ConvNeXt(block, causal=False) for block in weights / "blocks"]
        self.final_norm = LayerNorm(weights / "final_norm", 1e-6)
        self.head = Linear(weights / "head")

    def __call__(self, x: mx.array, carry: Carry) -> mx.array:
        x = self.norm(self.embed(x, carry))
        for block in self.blocks:
            x = block(x, carry)
        return self.head(self.final_norm(x))


class Vocos(VocosBackbone):
    def __init__(self, weights: Weights, hop: int) -> None:
        super().__init__(weights)
        self.hop = hop
        self.n_fft = self.head.output_dims - 2
        self._inverse_dft = dft_matrices(self.n_fft)[1]

    @property
    def lookahead(self) -> int:
        """The frames that the audio lags."""
        convolutions = self.embed.lookahead + sum(block.conv.lookahead for block in self.blocks)
        return convolutions + math.ceil(self.n_fft / 2 / self.hop)

    def __call__(self, mel: mx.array, carry: Carry) -> mx.array:
        """(batch, frames, bands) of log mels to samples. Frames are centred, so n of them give n - 1 hops in all."""
        log_magnitude, phase = mx.split(super().__call__(mel, carry).astype(mx.float32), 2, axis=-1)
        magnitude = mx.minimum(mx.exp(log_magnitude), _MAX_MAGNITUDE)
        frames = mx.concatenate([magnitude * mx.cos(phase), magnitude * mx.sin(phase)], axis=-1) @ self._inverse_dft
        return overlap_add("vocos.istft", frames, self.hop, carry, masked=True).astype(mel.dtype)
