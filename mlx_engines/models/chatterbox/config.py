"""A Chatterbox bundle's `config.json`, and the options of a request."""

from dataclasses import dataclass
from typing import Literal

from mlx_engines.networks.s3.hift import HiftConfig
from mlx_engines.nn.decoder import LanguageModelConfig


@dataclass(frozen=True, kw_only=True)
class Options:
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    repetition_penalty: float
    steps: int
    cfg_weight: float = 0
    exaggeration: float = 0
    max_tokens: int | None = None  # None for a limit by the text's length
    watermark: bool = True


@dataclass(frozen=True, kw_only=True)
class Config:
    variant: Literal["english", "multilingual", "turbo"]
    t3: LanguageModelConfig
    vocoder: HiftConfig
    max_text_tokens: int
    defaults: Options
    prompt_seconds: int  # of a clip, whose tokens prompt T3
    lufs: float | None  # the loudness that a clip is brought to
