"""A Qwen3-TTS bundle's `config.json`, and the options of a request."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlx_engines.networks.codecs.vocoder import CausalVocoderConfig
from mlx_engines.networks.codecs.window_transformer import WindowTransformerConfig
from mlx_engines.nn.decoder import LanguageModelConfig


@dataclass(frozen=True, kw_only=True)
class Options:
    temperature: float
    top_k: int
    top_p: float
    subtalker_temperature: float
    subtalker_top_k: int
    subtalker_top_p: float
    repetition_penalty: float
    instruct: str = ""
    auto_language: bool = False
    max_frames: int | None = None  # None for a limit by the text's length


@dataclass(frozen=True, kw_only=True)
class Preset:
    tag: int
    dialect: int | None = None  # the language tag that it speaks Chinese with


@dataclass(frozen=True, kw_only=True)
class CodecTags:
    """Control codes, in the first codebook's embedding."""

    pad: int
    bos: int
    think: int
    nothink: int
    think_bos: int
    think_eos: int


@dataclass(frozen=True, kw_only=True)
class TextIds:
    pad: int
    bos: int
    eos: int
    im_start: int
    im_end: int
    assistant: int
    newline: int


@dataclass(frozen=True, kw_only=True)
class CodecConfig:
    transformer: WindowTransformerConfig
    vocoder: CausalVocoderConfig


@dataclass(frozen=True, kw_only=True)
class SpeakerConfig:
    dilations: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class Config:
    instructs: bool
    presets: Sequence[Preset]
    languages: dict[str, int]  # to their tags
    tags: CodecTags
    text_ids: TextIds
    defaults: Options
    talker: LanguageModelConfig
    predictor: LanguageModelConfig
    book_starts: Sequence[int]  # each codebook's first row in the one embedding
    codebook_size: int
    codec: CodecConfig
    # In the variants that clone.
    encoder: WindowTransformerConfig | None = None
    speaker: SpeakerConfig | None = None
