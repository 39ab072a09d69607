"""A CosyVoice bundle's `config.json`, and the options of a request."""

from dataclasses import dataclass
from typing import Literal

from mlx_engines.models.cosyvoice.cloning import MelConfig
from mlx_engines.networks.s3.hift import HiftConfig
from mlx_engines.nn.decoder import LanguageModelConfig


@dataclass(frozen=True, kw_only=True)
class Options:
    top_k: int
    top_p: float
    temperature: float = 1
    steps: int = 10
    speed: float = 1
    max_tokens: int | None = None  # None for a limit by the text's length
    instruct: str = ""
    cross_lingual: bool = False
    full_attention: bool = False


@dataclass(frozen=True)
class Repeats:
    """A token that is among the last `window` at least `most` times is drawn again, from all the others."""

    window: int
    most: float


@dataclass(frozen=True, kw_only=True)
class Config:
    version: Literal[1, 2, 3]
    sample_rate: int
    speech_tokens: int  # the language model's ids from here on end the speech
    token_rate: int  # a second
    flow_chunk: int | None  # tokens that attend to each other in the flow; None in version 1, where all do
    qwen: LanguageModelConfig | None
    mel: MelConfig
    vocoder: HiftConfig
    defaults: Options
    repeats: Repeats
