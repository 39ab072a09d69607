"""VoxCPM: its four MiniCPM stacks and what joins them, with any LoRA merged; the VAE; the tokenizer."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mlx_engines.bundles.catalog.voxcpm import LANGUAGES
from mlx_engines.converters.conversion import Conversion, Description, Recipe, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.json_file import read_json
from mlx_engines.converters.models.voxcpm.files import locate, read_tensors, with_base
from mlx_engines.converters.models.voxcpm.lora import merged
from mlx_engines.converters.models.voxcpm.settings import LanguageModel, Settings, Stack, read_settings
from mlx_engines.converters.models.voxcpm.vae import convert_vae
from mlx_engines.converters.networks.decoder import convert_llama
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.g2p.models.voxcpm import VoxCpmTokenizer

_DIT = "feat_decoder.estimator"
_FEWEST_TOKENS = 105  # the control tokens have fixed ids below this


def _convert(given: Mapping[str, Path], out: Conversion) -> Description:
    files = with_base(given)
    settings, tokenizer = read_settings(files["config"]), VoxCpmTokenizer(read_json(files["tokenizer"]))
    tensors = read_tensors(files["model"])
    model = Checkpoint(str(files["model"]), merged(tensors, files) if "lora" in files else tensors)
    vae = Checkpoint(str(files["vae"]), read_tensors(files["vae"]))
    version, sound = settings.version, settings.audio_vae_config
    rate = sound.out_sample_rate if version == 2 and sound.out_sample_rate else sound.sample_rate
    channels = model.shape("feat_encoder.in_proj.weight", None, None)[1]
    config = {
        "version": version,
        "sample_rate": rate,
        "patch_size": settings.patch_size,
        "context": settings.max_length,
        "levels": settings.scalar_quantization_scale,
        "mean_flow": settings.dit_mean_mode if version == 1 else settings.dit_config.dit_mean_mode,
        **convert_vae(vae, out, settings, channels, rate),
        **_language_models(TensorCopier(model, out), settings, max(tokenizer.size, _FEWEST_TOKENS)),
        "encoder": _encoder(TensorCopier(model, out, Tier.SENSITIVE), settings, channels),
        "flow": _dit(TensorCopier(model, out, Tier.SENSITIVE), settings, channels),
    }
    model.discard(r"audio_vae\..*")  # upstream replaces these with the VAE's own file
    model.check_all_used()
    out.writer.add_json("config.json", config)
    out.writer.add_file("tokenizer.json", files["tokenizer"].read_bytes())
    variant = "voxcpm2" if version == 2 else "voxcpm1.5" if rate > 16_000 else "voxcpm-0.5b"
    return Description(variant, rate, ("default",), "default", LANGUAGES[version], (*model.discarded, *vae.discarded))


def _language_models(copier: TensorCopier, settings: Settings, tokens: int) -> dict[str, Any]:
    model, lm, careful = copier.source, settings.lm_config, copier.at(Tier.SENSITIVE)
    width = lm.hidden_size
    if model.shape("base_lm.embed_tokens.weight", None, width)[0] < tokens:
        raise model.error("its tokenizer has more tokens than its embedding")
    table = model.take("base_lm.embed_tokens.weight", None, width)
    copier.out.add("lm.text.weight", table * np.float32(lm.scale_emb) if lm.use_mup else table, Tier.SENSITIVE)
    del table
    digits = careful.linear("fsq_layer.in_proj", "lm.quantizer.in", width, None)
    careful.linear("fsq_layer.out_proj", "lm.quantizer.out", digits, width)
    if settings.version == 2:
        careful.linear("fusion_concat_proj", "lm.fusion", 2 * width, width)
    careful.linear("stop_proj", "lm.stop.up", width, width)
    copier.at(Tier.WIDE).linear("stop_head", "lm.stop.down", width, 2, bias=False)
    semantic = Stack(width, lm.num_attention_heads, lm.num_hidden_layers, lm.kv_channels)
    acoustic = Stack(width, lm.num_attention_heads, settings.residual_lm_num_layers, lm.kv_channels)
    no_rope = settings.residual_lm_no_rope if settings.version == 2 else lm.no_rope
    return {
        "semantic": _stack(copier, "base_lm", "lm.semantic", lm, semantic, lm.no_rope),
        "acoustic": _stack(copier, "residual_lm", "lm.acoustic", lm, acoustic, no_rope),
    }


def _encoder(copier: TensorCopier, settings: Settings, channels: int) -> dict[str, Any]:
    lm, width = settings.lm_config, settings.encoder_config.hidden_dim
    copier.at(Tier.WIDE).linear("feat_encoder.in_proj", "encoder.in", channels, width)
    copier.out.add("encoder.summary", copier.source.take("feat_encoder.special_token", 1, 1, 1, width).reshape(width))
    copier.linear("enc_to_lm_proj", "encoder.out", width, lm.hidden_size)
    return _stack(copier, "feat_encoder.encoder", "encoder.stack", lm, settings.encoder_config, lm.no_rope)


def _dit(copier: TensorCopier, settings: Settings, channels: int) -> dict[str, Any]:
    lm, width, wide = settings.lm_config, settings.dit_config.hidden_dim, copier.at(Tier.WIDE)
    copier.linear("lm_to_dit_proj", "flow.semantic", lm.hidden_size, width)
    copier.linear("res_to_dit_proj", "flow.acoustic", lm.hidden_size, width)
    for old, new in (("time_mlp", "time"), ("delta_time_mlp", "step")):
        wide.feed_forward(f"{_DIT}.{old}.linear_1", f"{_DIT}.{old}.linear_2", f"flow.{new}", width)
    wide.linear(f"{_DIT}.cond_proj", "flow.previous", channels, width)
    wide.linear(f"{_DIT}.in_proj", "flow.in", channels, width)
    wide.linear(f"{_DIT}.out_proj", "flow.out", width, channels)
    return _stack(copier, f"{_DIT}.decoder", "flow.stack", lm, settings.dit_config, lm.no_rope)


def _stack(copier: TensorCopier, old: str, new: str, lm: LanguageModel, own: Stack, no_rope: bool) -> dict[str, Any]:
    model, head_width = copier.source, own.kv_channels or own.hidden_dim // own.num_heads
    factors, magnitude = lm.rope()
    if len(model.indices(f"{old}.layers")) != own.num_layers:
        raise model.error(f"its config has {own.num_layers} layers in {old}, and its tensors do not")
    model.shape(f"{old}.layers.0.self_attn.q_proj.weight", own.num_heads * head_width, own.hidden_dim)
    if not no_rope and 2 * len(factors) != head_width:
        raise model.error(f"its config has {len(factors)} RoPE factors for the heads of {head_width} in {old}")
    llama: dict[str, Any] = {"head_width": head_width, "eps": lm.rms_norm_eps, "rope_theta": lm.rope_theta}
    config = convert_llama(model, copier.out, f"{old}.layers", f"{old}.norm", new, tier=copier.tier, **llama)
    if lm.use_mup:
        scale = np.full(own.hidden_dim, lm.scale_depth / math.sqrt(own.num_layers), np.float32)
        for index in range(own.num_layers):
            for branch in ("attention", "mlp"):
                copier.out.add(f"{new}.layers.{index}.{branch}_scale", scale)
    return config | {"rope_factors": None if no_rope else factors, "rope_magnitude": magnitude}


RECIPE = Recipe(locate, _convert)
