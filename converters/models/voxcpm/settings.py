"""Upstream's `config.json`, with the defaults that its classes have for each version."""

import math
from pathlib import Path
from typing import Annotated, Any

import msgspec

from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.errors import CheckpointError

Count = Annotated[int, msgspec.Meta(ge=1, le=2**24)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
Strides = Annotated[list[Count], msgspec.Meta(min_length=1)]

_VERSIONS = {"voxcpm": 1, "voxcpm2": 2}
_DEFAULTS: dict[int, dict[str, Any]] = {
    1: {"patch_size": 2, "residual_lm_num_layers": 6, "max_length": 4096},
    2: {"patch_size": 4, "residual_lm_num_layers": 8, "max_length": 8192},
}
_VAE_DEFAULTS: dict[int, dict[str, Any]] = {
    1: {"decoder_rates": [8, 8, 5, 2]},
    2: {"decoder_rates": [8, 6, 5, 2, 2, 2], "out_sample_rate": 48_000},
}


class RopeScaling(msgspec.Struct):
    long_factor: list[Positive]
    short_factor: list[Positive]
    original_max_position_embeddings: Annotated[int, msgspec.Meta(ge=2)]


class LanguageModel(msgspec.Struct):
    hidden_size: Count
    num_attention_heads: Count
    num_hidden_layers: Count
    max_position_embeddings: Count
    rms_norm_eps: Positive
    rope_theta: Positive
    rope_scaling: RopeScaling
    scale_emb: Positive
    scale_depth: Positive
    use_mup: bool = True
    kv_channels: Count | None = None
    no_rope: bool = False

    def rope(self) -> tuple[list[float], float]:
        """LongRoPE's factors and magnitude, which follow from the config's length and not from a text's."""
        scaling = self.rope_scaling
        trained = scaling.original_max_position_embeddings
        stretch = self.max_position_embeddings / trained
        magnitude = math.sqrt(1 + math.log(stretch) / math.log(trained))
        return scaling.long_factor if stretch > 1 else scaling.short_factor, magnitude


class Stack(msgspec.Struct):
    hidden_dim: Count = 1024
    num_heads: Count = 16
    num_layers: Count = 4
    kv_channels: Count | None = None
    dit_mean_mode: bool = False


class Vae(msgspec.Struct):
    decoder_rates: Strides
    encoder_rates: Strides = msgspec.field(default_factory=lambda: [2, 5, 8, 8])
    sample_rate: Count = 16_000
    out_sample_rate: Count | None = None


class Settings(msgspec.Struct):
    version: int
    lm_config: LanguageModel
    encoder_config: Stack
    dit_config: Stack
    audio_vae_config: Vae
    patch_size: Count
    residual_lm_num_layers: Count
    max_length: Count
    scalar_quantization_scale: Count = 9
    residual_lm_no_rope: bool = False
    dit_mean_mode: bool = False  # version 2 has it in `dit_config`


def read_settings(path: Path) -> Settings:
    config = read_json(path)
    architecture = str(config.get("architecture", "voxcpm")).lower()
    if architecture not in _VERSIONS:
        raise CheckpointError(f"{path} has the architecture {architecture!r:.40}; only voxcpm and voxcpm2 are known")
    version, vae = _VERSIONS[architecture], config.get("audio_vae_config") or {}
    vae = _VAE_DEFAULTS[version] | vae if isinstance(vae, dict) else vae
    try:
        return msgspec.convert(_DEFAULTS[version] | config | {"version": version, "audio_vae_config": vae}, Settings)
    except msgspec.ValidationError as error:
        raise CheckpointError(f"{path} is not a VoxCPM config ({error!s:.120}); download it again") from error
