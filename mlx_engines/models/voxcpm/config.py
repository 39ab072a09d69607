"""A VoxCPM bundle's `config.json`, and the options of a request."""

from dataclasses import dataclass
from typing import Literal

from mlx_engines.networks.hifigan import HifiGanConfig
from mlx_engines.nn.rope import LongRope
from mlx_engines.nn.transformer import BlockOptions


@dataclass(frozen=True, kw_only=True)
class Options:
    cfg_scale: float = 2
    steps: int = 10
    max_frames: int | None = None  # patches; None for a limit by the text's length
    instruct: str = ""
    cross_lingual: bool = False


@dataclass(frozen=True, kw_only=True)
class StackConfig:
    """One of the four MiniCPM stacks."""

    heads: int
    kv_heads: int
    eps: float
    rope_theta: float
    rope_factors: list[float] | None  # None for a stack without positions
    rope_magnitude: float

    def block(self) -> BlockOptions:
        return BlockOptions(heads=self.heads, kv_heads=self.kv_heads, eps=self.eps, rms_norm=True)

    def rope(self) -> LongRope | None:
        return None if self.rope_factors is None else LongRope(self.rope_theta, self.rope_factors, self.rope_magnitude)


@dataclass(frozen=True, kw_only=True)
class VaeEncoderConfig:
    sample_rate: int
    strides: list[int]
    paddings: list[int]  # before each strided convolution
    dilations: list[list[int]]


@dataclass(frozen=True, kw_only=True)
class Config:
    version: Literal[1, 2]  # of the architecture: 0.5B and 1.5 have the first
    sample_rate: int
    patch_size: int  # frames of the VAE
    context: int  # positions
    levels: int  # of the quantiser, on each side of zero
    mean_flow: bool  # whether the flow is told the size of its step
    semantic: StackConfig
    acoustic: StackConfig
    encoder: StackConfig
    flow: StackConfig
    vae_encoder: VaeEncoderConfig
    vae_decoder: HifiGanConfig
