"""SoVITS's encoder: semantic tokens, their phones and a voice to hidden states at 50 frames a second."""

import mlx.core as mx
from mlx import nn

from mlx_engines.dsp.interpolation import stretched
from mlx_engines.networks.codecs.quantizer import ResidualQuantizer
from mlx_engines.networks.vits.encoder import Encoder
from mlx_engines.nn.attention import Attention
from mlx_engines.nn.conv import StridedConv1d
from mlx_engines.nn.linear import Embedding, Linear, optional_linear
from mlx_engines.nn.weights import Weights

_CROSS_HEADS = 4


class Quantizer(nn.Module):
    """Between HuBERT's frames and semantic tokens (batch, time), which come half as often."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.ssl_proj = StridedConv1d(weights / "halve", 2)
        self.codebook = ResidualQuantizer(weights)

    def encode(self, frames: mx.array) -> mx.array:
        return self.codebook.encode(self.ssl_proj(frames))[..., 0]

    def decode(self, tokens: mx.array) -> mx.array:
        return self.codebook.decode(mx.repeat(tokens, 2, axis=1)[..., None])


class ContentEncoder(nn.Module):
    """Upstream's `TextEncoder`, with its MRTE. The rows of a batch must be equally long."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.ssl_proj = Linear(weights / "semantic")
        self.ssl_encoder = Encoder(weights / "semantic_layers")
        self.phone_embedding = Embedding(weights / "phones")
        self.phone_encoder = Encoder(weights / "phone_layers")
        self.content_pre = Linear(weights / "widen")
        self.phone_pre = Linear(weights / "widen_phones")
        self.cross_attention = Attention(weights, _CROSS_HEADS)
        self.voice_proj = optional_linear(weights, "voice")
        self.content_post = Linear(weights / "narrow")
        self.joint_encoder = Encoder(weights / "joint_layers")

    def __call__(self, vectors: mx.array, phones: mx.array, voice: mx.array, speed: float = 1) -> mx.array:
        x = self.content_pre(self.ssl_encoder(self.ssl_proj(vectors)))
        text = self.phone_pre(self.phone_encoder(self.phone_embedding(phones).astype(x.dtype)))
        x = self.cross_attention(x, memory=self.cross_attention.project_memory(text)) + x
        x = self.joint_encoder(self.content_post(x + (voice if self.voice_proj is None else self.voice_proj(voice))))
        return x if speed == 1 else stretched(x, int(x.shape[1] / speed) + 1)
