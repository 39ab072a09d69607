"""The bundle's `config.json`, and the engine's options."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlx_engines.networks.hifigan import Dilations, HifiGanConfig
from mlx_engines.networks.hubert import HubertConfig
from mlx_engines.nn.decoder import LanguageModelConfig


@dataclass(frozen=True, kw_only=True)
class EncoderConfig:
    strides: Sequence[int]
    dilations: Dilations
    hubert: HubertConfig
    hubert_rate: int
    hubert_stride: int  # its frames in one of the codec's
    semantic_dilations: Dilations


@dataclass(frozen=True, kw_only=True)
class Config:
    sample_rate: int
    frame_rate: int
    codebooks: int
    mask: int  # the id, in every codebook, of a code that is yet to be chosen
    backbone: LanguageModelConfig
    encoder: EncoderConfig
    decoder: HifiGanConfig


@dataclass(frozen=True)
class Options:
    instruct: str = ""
    speed: float = 1.0
    duration: float | None = None
    steps: int = 32
    guidance: float = 2.0
    temperature: float = 0.0  # upstream's `class_temperature`
    position_temperature: float = 5.0
    layer_penalty: float = 5.0
    time_shift: float = 0.1
    denoise: bool = True
    trim_silence: bool = True  # its `postprocess_output`
