"""HuBERT base under transformers' tensor names."""

import re
from collections.abc import Mapping
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.converters.weight_norm import take_weight

_BASE = {"feat_extract_norm": "group", "do_stable_layer_norm": False, "hidden_act": "gelu", "conv_bias": False}


def convert_hubert(
    source: Checkpoint, out: Conversion, config: Mapping[str, Any], new: str, *, old: str = ""
) -> dict[str, Any]:
    """`config` is transformers' own, and `old` the prefix of its tensors inside another model. Returns our config."""
    strides = config.get("conv_stride")
    if any(config.get(name, value) != value for name, value in _BASE.items()):
        raise source.error("its config is not that of HuBERT base; use the model that upstream names")
    if not isinstance(strides, list) or not strides or any(type(n) is not int or n < 1 for n in strides):
        raise source.error("its config gives no strides; download it again")
    old = next((prefix for prefix in ("hubert.", "wav2vec2.") if f"{prefix}encoder.layer_norm.weight" in source), old)
    copier = TensorCopier(source, out, Tier.SENSITIVE)
    wide = copier.at(Tier.WIDE)
    channels = 1
    for index in range(len(strides)):
        layer = f"{old}feature_extractor.conv_layers.{index}"
        channels = wide.conv(f"{layer}.conv", f"{new}.convs.{index}", channels, None, bias=False)
        if index == 0:
            copier.layer_norm(f"{layer}.layer_norm", f"{new}.time_norm", channels)
    copier.layer_norm(f"{old}feature_projection.layer_norm", f"{new}.feature_norm", channels)
    width = wide.linear(f"{old}feature_projection.projection", f"{new}.projection", channels, None)
    kernel = take_weight(source, f"{old}encoder.pos_conv_embed.conv", width, None, None, axis=2)
    wide.layer(f"{old}encoder.pos_conv_embed.conv", f"{new}.position", kernel.transpose(0, 2, 1))
    copier.layer_norm(f"{old}encoder.layer_norm", f"{new}.norm", width)
    for index in source.layers(f"{old}encoder.layers"):
        layer, block = f"{old}encoder.layers.{index}", f"{new}.blocks.{index}"
        projections = [f"{layer}.attention.{name}_proj" for name in "qkv"]
        copier.fused_linear(projections, f"{block}.attention.qkv", width, width)
        copier.linear(f"{layer}.attention.out_proj", f"{block}.attention.out", width, width)
        copier.layer_norm(f"{layer}.layer_norm", f"{block}.attention_norm", width)
        up, down = (f"{layer}.feed_forward.{name}_dense" for name in ("intermediate", "output"))
        copier.feed_forward(up, down, f"{block}.feed", width)
        copier.layer_norm(f"{layer}.final_layer_norm", f"{block}.feed_norm", width)
    source.discard(f"{re.escape(old)}masked_spec_embed")
    heads = source.heads(config.get("num_attention_heads"), width)
    return {"width": width, "strides": strides, "heads": heads, "eps": config.get("layer_norm_eps", 1e-5)}
