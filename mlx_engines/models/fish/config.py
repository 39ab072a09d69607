"""A Fish Speech bundle's `config.json`."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlx_engines.networks.codecs.vocoder import CausalVocoderConfig
from mlx_engines.networks.codecs.window_transformer import WindowTransformerConfig
from mlx_engines.networks.hifigan import Dilations
from mlx_engines.nn.decoder import LanguageModelConfig


@dataclass(frozen=True, kw_only=True)
class TextConfig:
    """Token ids of the conversation's template."""

    system: Sequence[int]  # the system turn, when there is no reference
    end_of_turn: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class EncoderConfig:
    strides: Sequence[int]
    dilations: Dilations
    factors: Sequence[int]  # the strides after the inner transformer
    inner: WindowTransformerConfig
    outer: WindowTransformerConfig


@dataclass(frozen=True, kw_only=True)
class CodecConfig:
    transformer: WindowTransformerConfig
    vocoder: CausalVocoderConfig


@dataclass(frozen=True, kw_only=True)
class Config:
    books: int  # codebooks in a frame
    context: int  # the slow model's positions
    text: TextConfig
    slow: LanguageModelConfig
    fast: LanguageModelConfig
    encoder: EncoderConfig
    codec: CodecConfig
