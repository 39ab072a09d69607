"""All of a GPT-SoVITS voice's networks."""

from mlx import nn

from mlx_engines.models.gpt_sovits.config import Config
from mlx_engines.models.gpt_sovits.content import ContentEncoder, Quantizer
from mlx_engines.models.gpt_sovits.decoders import MelDecoder, VitsDecoder
from mlx_engines.models.gpt_sovits.gpt import Gpt
from mlx_engines.models.gpt_sovits.polyphones import G2pw
from mlx_engines.models.gpt_sovits.voice import VoiceEncoder
from mlx_engines.networks.bert import Bert
from mlx_engines.networks.bigvgan import BigVgan
from mlx_engines.networks.hubert import Hubert
from mlx_engines.networks.vits.decoder import Vocoder
from mlx_engines.nn.residency import deferred
from mlx_engines.nn.weights import Weights, read_config


class GptSovits(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = config = read_config(weights.bundle, Config)
        exact = weights.widened_on_use()
        self.hubert = deferred(Hubert(exact / "hubert", config.hubert))
        self.bert = deferred(Bert(weights / "bert", config.bert))  # for Mandarin alone
        self.gpt = Gpt(weights / "gpt", config.gpt)
        self.quantizer = Quantizer(exact / "quantizer")
        self.content = ContentEncoder(exact / "encoder")
        self.voice = deferred(VoiceEncoder(exact, config.voice))
        self.decoder = _decoder(weights.for_samples(), config)
        self.g2pw = deferred(G2pw(exact / "g2pw")) if "g2pw" in weights else None


def _decoder(weights: Weights, config: Config) -> VitsDecoder | MelDecoder:
    if config.flow is None:
        # In half precision, v1's twin is as far from float32 as it is in INT8.
        return VitsDecoder(weights.in_float32() if config.version == "v1" else weights, config.vocoder)
    vocoder = BigVgan if config.version == "v3" else Vocoder
    return MelDecoder(weights, config.flow, vocoder(weights.in_float32() / "vocoder", config.vocoder))
