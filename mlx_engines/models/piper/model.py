"""Piper's VITS: a text encoder, a duration predictor, a flow and a vocoder."""

import mlx.core as mx
from mlx import nn

from mlx_engines.models.piper.config import Config
from mlx_engines.models.piper.durations import DurationPredictor
from mlx_engines.networks.vits.decoder import Flow, Vocoder
from mlx_engines.networks.vits.encoder import Encoder
from mlx_engines.nn.linear import Embedding, Linear
from mlx_engines.nn.padding import Padding
from mlx_engines.nn.weights import Weights, read_config


class TextEncoder(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.embedding = Embedding(weights / "embedding")
        self.encoder = Encoder(weights / "layers")
        self.prior_proj = Linear(weights / "prior")

    def __call__(self, ids: mx.array, padding: Padding | None = None) -> tuple[mx.array, mx.array]:
        """The hidden states, and the prior's mean and log deviation side by side."""
        x = self.encoder(self.embedding(ids) * self.embedding.dims**0.5, padding)
        return x, self.prior_proj(x)


class Piper(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = read_config(weights.bundle, Config)
        exact = weights.widened_on_use()  # durations are rounded up, so the least error can add a frame
        self.encoder = TextEncoder(exact / "encoder")
        self.speakers = Embedding(exact / "speakers") if "speakers" in weights else None
        self.durations = DurationPredictor(exact / "durations")
        self.flow = Flow(weights.for_samples() / "flow")
        self.vocoder = Vocoder(weights.for_samples() / "vocoder", self.config.vocoder)

    def embed_speakers(self, speakers: mx.array) -> mx.array | None:
        """(batch,) to (batch, 1, width), or None in a model of one speaker."""
        return None if self.speakers is None else self.speakers(speakers[:, None])
