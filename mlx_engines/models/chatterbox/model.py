"""All of Chatterbox's networks, and its built-in voice."""

import mlx.core as mx
from mlx import nn

from mlx_engines.models.chatterbox.cloning import BANDS, Cloner
from mlx_engines.models.chatterbox.config import Config
from mlx_engines.models.chatterbox.perth import Perth
from mlx_engines.models.chatterbox.t3 import T3
from mlx_engines.networks.s3.flow import S3Flow
from mlx_engines.networks.s3.hift import Hift
from mlx_engines.nn.residency import deferred
from mlx_engines.nn.weights import Weights, read_config


class StoredVoice(nn.Module):
    """A mapping of the five arrays that `Cloner.clone` gives. They are data, so they are frozen."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.speaker = weights.array("speaker")[None]
        self.prompt = weights.array("prompt")[None].astype(mx.int32)
        self.flow_speaker = weights.array("flow_speaker")[None]
        self.flow_prompt = weights.array("flow_prompt")[None].astype(mx.int32)
        self.flow_mel = weights.array("flow_mel").reshape(1, -1, BANDS)
        self.freeze()


class Chatterbox(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = config = read_config(weights.bundle, Config).upgraded()
        self.t3 = T3(weights / "t3", config.t3)
        self.flow = S3Flow(weights.for_samples() / "flow")
        self.vocoder = Hift(weights.for_samples() / "vocoder", config.vocoder)
        self.perth = Perth(weights.in_float32() / "watermark")
        self.cloner = deferred(Cloner(weights.widened_on_use(), config))
        self.built_in = StoredVoice(weights.widened_on_use() / "voice")
