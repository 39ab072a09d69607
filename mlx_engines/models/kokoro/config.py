"""A Kokoro bundle's `config.json`."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlx_engines.networks.bert import BertConfig


@dataclass(frozen=True, kw_only=True)
class VocoderConfig:
    strides: Sequence[int]
    dilations: Sequence[Sequence[int]]  # for each residual block of a stage, each unit's
    source_dilations: Sequence[int]
    hop: int  # of the STFT


@dataclass(frozen=True, kw_only=True)
class Config:
    bert: BertConfig
    vocoder: VocoderConfig
