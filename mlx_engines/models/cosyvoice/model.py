"""All of CosyVoice's networks, and its preset speakers."""

from mlx import nn

from mlx_engines.models.cosyvoice.cloning import Cloner
from mlx_engines.models.cosyvoice.config import Config
from mlx_engines.models.cosyvoice.interpolating_flow import InterpolatingFlow
from mlx_engines.models.cosyvoice.qwen_lm import QwenLM
from mlx_engines.models.cosyvoice.transformer_lm import TransformerLM
from mlx_engines.networks.s3.flow import DiTFlow, S3Flow
from mlx_engines.networks.s3.hift import Hift
from mlx_engines.nn.residency import deferred
from mlx_engines.nn.weights import Weights, read_config

LanguageModel = TransformerLM | QwenLM


class CosyVoice(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.config = config = read_config(weights.bundle, Config)
        lm, flow = weights / "lm", weights.for_samples() / "flow"
        self.lm: LanguageModel = TransformerLM(lm) if config.qwen is None else QwenLM(lm, config.qwen)
        self.flow: InterpolatingFlow | S3Flow | DiTFlow
        if config.version == 1:
            self.flow = InterpolatingFlow(flow, config.token_rate)
        else:
            self.flow = S3Flow(flow) if config.version == 2 else DiTFlow(flow)
        self.vocoder = Hift(weights.for_samples() / "vocoder", config.vocoder)
        self.cloner = deferred(Cloner(weights.widened_on_use(), config.mel))
        if "presets" in weights:
            self.presets = (
                weights.in_float32().array("presets.speakers").reshape(-1, 1, self.flow.speaker_proj.input_dims)
            )
            self.freeze(recurse=False)
