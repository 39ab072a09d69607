"""A Chatterbox bundle's `config.json`, and the options of a request."""

from dataclasses import dataclass, replace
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
    variant: Literal["english", "multilingual", "turbo"]  # Nano is a "turbo", and V3 a "multilingual"
    t3: LanguageModelConfig
    vocoder: HiftConfig
    max_text_tokens: int
    defaults: Options
    prompt_seconds: int  # of a clip, whose tokens prompt T3
    lufs: float | None  # the loudness that a clip is brought to

    def upgraded(self) -> "Config":
        """Older multilingual bundles store a repetition penalty of 2, which upstream has since lowered."""
        if self.variant == "multilingual" and self.defaults.repetition_penalty == 2:
            return replace(self, defaults=replace(self.defaults, repetition_penalty=1.2))
        return self
