"""A Piper bundle's `config.json`, and the options of a request."""

from dataclasses import dataclass

from mlx_engines.networks.hifigan import HifiGanConfig


@dataclass(frozen=True, kw_only=True)
class Options:
    noise_scale: float
    noise_w: float
    length_scale: float
    speed: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Config:
    vocoder: HifiGanConfig
    defaults: Options
