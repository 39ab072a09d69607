"""A Magpie bundle's `config.json`, and the options of a request."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.networks.hifigan import HifiGanConfig
from mlx_engines.nn.weights import read_config

_V2607_SINK_THRESHOLD = 4


@dataclass(frozen=True, kw_only=True)
class Options:
    temperature: float
    top_k: int
    cfg_scale: float
    attention_prior: bool
    local_transformer: bool
    max_frames: int
    min_frames: int


@dataclass(frozen=True, kw_only=True)
class Generation:
    """The facts that decoding needs, on any back end."""

    text_vocabulary: int
    max_tokens: int
    context: int  # positions that the speaker takes
    codebooks: int
    stack: int  # frames in a step
    vocabulary: int  # of a codebook, special codes included
    start_code: int  # the first special code
    stop_code: int
    stop_codebooks: Literal["any", "all", "first"]  # which must hold the stop code
    stop_on_sample: bool  # as well as on the likeliest codes
    stop_follows_text: bool  # barred before the prior reaches the end of the text, and forced long after
    prior_floor: float
    prior_lookahead: int
    attention_sink_threshold: int | None = None  # None where the archive states none


@dataclass(frozen=True, kw_only=True)
class StackConfig:
    heads: int


@dataclass(frozen=True, kw_only=True)
class DecoderConfig(StackConfig):
    cross_heads: int
    prior_layers: Sequence[int]  # whose cross-attention is held to the prior
    alignment_layers: Sequence[int]  # whose cross-attention moves it


@dataclass(frozen=True, kw_only=True)
class CodecConfig(HifiGanConfig):
    levels: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class Config:
    encoder: StackConfig
    decoder: DecoderConfig
    local: StackConfig
    codec: CodecConfig
    generation: Generation
    defaults: Options


def load_config(bundle: Bundle) -> Config:
    """A bundle that does not state its `attention_sink_threshold` gets that of its release."""
    config = read_config(bundle, Config)
    if bundle.manifest.variant != "magpie-v2607" or config.generation.attention_sink_threshold is not None:
        return config
    return replace(config, generation=replace(config.generation, attention_sink_threshold=_V2607_SINK_THRESHOLD))
