"""All of a GPT-SoVITS voice's networks."""

from mlx import nn

from mlx_engines.models.gpt_sovits.config import Config
from mlx_engines.models.gpt_sovits.content import ContentEncoder, Quantizer
from mlx_engines.models.gpt_sovits.decoders import MelDecoder, VitsDecoder
from mlx_engines.models.gpt_sovits.gpt import Gpt
from mlx_engines.models.gpt_sovits.polyphones import G2pw
from mlx_engines.models.gpt_sovits.voice import VoiceEncoder
from mlx_engines.networks.bert import Bert
from mlx_engines.networks.hubert import Hubert
from mlx_engines.nn.weights import Weights, read_config


class GptSovits(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = config = read_config(weights.bundle, Config)
        self.hubert = Hubert(weights / "hubert", config.hubert)
        self.bert = Bert(weights / "bert", config.bert)
        self.gpt = Gpt(weights / "gpt", config.gpt)
        self.quantizer = Quantizer(weights / "quantizer")
        self.content = ContentEncoder(weights / "encoder")
        self.voice = VoiceEncoder(weights, config.voice)
        self.decoder = (
            VitsDecoder(weights, config.vocoder)
            if config.flow is None
            else MelDecoder(weights, config.flow, config.vocoder)
        )
        self.g2pw = G2pw(weights / "g2pw") if "g2pw" in weights else None
