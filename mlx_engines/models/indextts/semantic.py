"""Between codes and w2v-BERT's features, in versions 2 and 2.5, and from those features to the mel's frame rate."""

import mlx.core as mx
import numpy as np
from mlx import nn

from mlx_engines.dsp.interpolation import stretched_nearest
from mlx_engines.networks.codecs.quantizer import Codebook
from mlx_engines.networks.vocos import VocosBackbone
from mlx_engines.nn.activations import Activation, mish
from mlx_engines.nn.conv import Conv1d
from mlx_engines.nn.linear import Linear
from mlx_engines.nn.norm import GroupNorm
from mlx_engines.nn.residency import deferred, read_if_deferred
from mlx_engines.nn.streaming import Carry
from mlx_engines.nn.weights import Weights

FRAMES_PER_FEATURE = 1.72  # upstream's round figure for 22,050 / 256 over 50


class RepCodec(nn.Module):
    """Version 2's, from MaskGCT. A code stands for one feature, to which the GPT's latent adds."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.encoder = deferred(VocosBackbone(weights / "encoder"))
        self.codebook = Codebook(weights / "codebook", cosine=True)
        self.latent_projs = [Linear(layer) for layer in weights / "latents"]

    def encode(self, features: mx.array) -> mx.array:
        read_if_deferred(self.encoder)
        return self.codebook.encode(self.encoder(features, Carry(final=True)))

    def decode(self, codes: mx.array, latents: mx.array | None) -> mx.array:
        assert latents is not None
        added = latents.astype(mx.float32)
        for projection in self.latent_projs:
            added = projection(added)
        return self.codebook.decode(codes) + added

    def frames(self, features: int, speed: float) -> int:
        return int(np.float32(features) * np.float32(FRAMES_PER_FEATURE / speed))  # in float32, as upstream's is


class UpsamplingCodec(nn.Module):
    """The decoder of version 2.5's. A code stands for two features."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.codebook = Codebook(weights / "codebook", cosine=True)
        self.decoder = VocosBackbone(weights / "decoder")
        self.up_conv = Conv1d(weights / "up")

    def decode(self, codes: mx.array, latents: mx.array | None = None) -> mx.array:
        return self.up_conv(mx.repeat(self.decoder(self.codebook.decode(codes), Carry(final=True)), 2, axis=1))

    def frames(self, features: int, speed: float) -> int:
        return int(features * FRAMES_PER_FEATURE * (1 / speed))


class LengthRegulator(nn.Module):
    """Repeats features to fill a number of mel frames, and smooths them."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.in_proj = Linear(weights / "input")
        self.convs = [Conv1d(conv) for conv in weights / "convs"]
        self.norms = [GroupNorm(norm, 1) for norm in weights / "norms"]
        self.activation = Activation(mish)
        self.out_proj = Linear(weights / "output")

    def __call__(self, features: mx.array, frames: int) -> mx.array:
        x = stretched_nearest(self.in_proj(features), frames)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = self.activation(norm(conv(x)))
        return self.out_proj(x)
