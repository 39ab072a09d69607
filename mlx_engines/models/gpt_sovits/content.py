"""SoVITS's encoder: semantic tokens, their phones and a voice to hidden states at 50 frames a second."""

import mlx.core as mx
import numpy as np

from mlx_engines.networks.codecs.quantizer import ResidualQuantizer
from mlx_engines.networks.vits.encoder import EncoderLayer
from mlx_engines.nn.attention import attend
from mlx_engines.nn.conv import StridedConv1d
from mlx_engines.nn.layers import Embedding, Linear
from mlx_engines.nn.weights import Weights

_CROSS_HEADS = 4


class Quantizer:
    """Between HuBERT's frames and semantic tokens, which come half as often."""

    def __init__(self, weights: Weights) -> None:
        self.halve = StridedConv1d(weights / "halve", 2, (0, 0))
        self.book = ResidualQuantizer(weights)

    def encode(self, frames: mx.array) -> mx.array:
        return self.book.encode(self.halve(frames))[0, :, 0]

    def decode(self, tokens: mx.array) -> mx.array:
        return self.book.decode(mx.repeat(tokens, 2)[None, :, None])


class ContentEncoder:
    def __init__(self, weights: Weights) -> None:
        self.semantic, self.phones = Linear(weights / "semantic"), Embedding(weights / "phones")
        self.semantic_layers, self.phone_layers, self.joint_layers = (
            [EncoderLayer(layer) for layer in weights / f"{name}_layers"] for name in ("semantic", "phone", "joint")
        )
        self.widen, self.widen_phones, self.query, self.key, self.value, self.out, self.narrow = (
            Linear(weights / name) for name in ("widen", "widen_phones", "query", "key", "value", "out", "narrow")
        )
        self.voice = Linear(weights / "voice") if "voice" in weights else None

    def __call__(self, vectors: mx.array, phones: mx.array, voice: mx.array, speed: float = 1) -> mx.array:
        x = self.widen(_through(self.semantic_layers, self.semantic(vectors)))
        text = self.widen_phones(_through(self.phone_layers, self.phones(phones[None])))
        x = self.out(attend(self.query(x), self.key(text), self.value(text), _CROSS_HEADS)) + x
        x = _through(self.joint_layers, self.narrow(x + (self.voice(voice) if self.voice else voice)))
        return x if speed == 1 else _stretched(x, int(x.shape[1] / speed) + 1)


def _through(layers: list[EncoderLayer], x: mx.array) -> mx.array:
    for layer in layers:
        x = layer(x)
    return x


def _stretched(x: mx.array, frames: int) -> mx.array:
    """Linear interpolation between the frames' centres."""
    last = x.shape[1] - 1
    places = ((np.arange(frames) + 0.5) * float(np.float32(x.shape[1] / frames)) - 0.5).clip(0, last).astype(np.float32)
    before = places.astype(np.int32)
    share = mx.array((places - before)[:, None], mx.float32)
    return x[:, mx.array(before)] * (1 - share) + x[:, mx.array(np.minimum(before + 1, last))] * share
