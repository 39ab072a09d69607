"""HuBERT base under transformers' tensor names."""

import re
from collections.abc import Mapping
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.dense import DenseParts
from mlx_engines.converters.tensors import Checkpoint
from mlx_engines.converters.weight_norm import take_weight

_BASE = {"feat_extract_norm": "group", "do_stable_layer_norm": False, "hidden_act": "gelu", "conv_bias": False}


def convert_hubert(source: Checkpoint, out: Conversion, config: Mapping[str, Any], new: str) -> dict[str, Any]:
    """`config` is transformers' own. Returns ours."""
    strides = config.get("conv_stride")
    if any(config.get(name, value) != value for name, value in _BASE.items()):
        raise source.error("its config is not that of HuBERT base; use the model that upstream names")
    if not isinstance(strides, list) or not strides or any(type(n) is not int or n < 1 for n in strides):
        raise source.error("its config gives no strides; download it again")
    old = next((prefix for prefix in ("hubert.", "wav2vec2.") if f"{prefix}encoder.layer_norm.weight" in source), "")
    parts, channels = DenseParts(source, out), 1
    for index in range(len(strides)):
        kernel = source.take(f"{old}feature_extractor.conv_layers.{index}.conv.weight", None, channels, None)
        out.add(f"{new}.convs.{index}.weight", kernel.transpose(0, 2, 1), Tier.WIDE)
        channels = len(kernel)
        if index == 0:
            parts.norm(f"{old}feature_extractor.conv_layers.0.layer_norm", f"{new}.time_norm", channels)
    parts.norm(f"{old}feature_projection.layer_norm", f"{new}.feature_norm", channels)
    width = parts.linear(f"{old}feature_projection.projection", f"{new}.projection", channels, None, Tier.WIDE)
    kernel = take_weight(source, f"{old}encoder.pos_conv_embed.conv", width, None, None, axis=2)
    out.add(f"{new}.position.weight", kernel.transpose(0, 2, 1), Tier.WIDE)
    out.add(f"{new}.position.bias", source.take(f"{old}encoder.pos_conv_embed.conv.bias", width))
    parts.norm(f"{old}encoder.layer_norm", f"{new}.norm", width)
    for index in parts.depth(f"{old}encoder.layers"):
        layer, block = f"{old}encoder.layers.{index}", f"{new}.blocks.{index}"
        projections = [f"{layer}.attention.{name}_proj" for name in "qkv"]
        parts.linear(projections, f"{block}.attention.qkv", width, width, Tier.SENSITIVE)
        parts.linear(f"{layer}.attention.out_proj", f"{block}.attention.out", width, width, Tier.SENSITIVE)
        parts.norm(f"{layer}.layer_norm", f"{block}.attention_norm", width)
        up, down = (f"{layer}.feed_forward.{name}_dense" for name in ("intermediate", "output"))
        parts.feed_forward(up, down, f"{block}.feed", width, Tier.SENSITIVE)
        parts.norm(f"{layer}.final_layer_norm", f"{block}.feed_norm", width)
    source.discard(f"{re.escape(old)}masked_spec_embed")
    heads = parts.heads(config.get("num_attention_heads"), width)
    return {"width": width, "strides": strides, "heads": heads, "eps": config.get("layer_norm_eps", 1e-5)}
