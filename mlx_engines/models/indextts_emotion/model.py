"""A Qwen3 whose head is its embedding."""

from mlx import nn

from mlx_engines.nn.decoder import LanguageModelConfig, language_model
from mlx_engines.nn.linear import Embedding
from mlx_engines.nn.weights import Weights, read_config


class EmotionModel(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.tokens = Embedding(weights / "tokens")
        self.decoder = language_model(weights / "decoder", read_config(weights.bundle, LanguageModelConfig))
