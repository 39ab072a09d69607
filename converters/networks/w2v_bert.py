"""w2v-BERT 2.0 under transformers' tensor names."""

from collections.abc import Mapping
from typing import Any

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.tensors import Checkpoint

_FIXED = {"position_embeddings_type": "relative_key", "hidden_act": "swish"}
_INPUTS = 160


def convert_w2v_bert(
    source: Checkpoint, out: Conversion, config: Mapping[str, Any], new: str, layers: int
) -> tuple[dict[str, Any], int]:
    """Keeps the first `layers`. `config` is transformers' own. Returns ours, and the width."""
    left, right = config.get("left_max_position_embeddings", 64), config.get("right_max_position_embeddings", 8)
    is_known = all(config.get(name, value) == value for name, value in _FIXED.items())
    if not is_known or any(type(reach) is not int or reach < 0 for reach in (left, right)):
        raise source.error("its config is not that of w2v-BERT 2.0; use the model that upstream names")
    copier = TensorCopier(source, out, Tier.SENSITIVE)
    wide = copier.at(Tier.WIDE)
    copier.layer_norm("feature_projection.layer_norm", f"{new}.norm", _INPUTS)
    width = wide.linear("feature_projection.projection", f"{new}.projection", _INPUTS, None)
    heads = source.heads(config.get("num_attention_heads"), width)
    for index in range(layers):
        old, layer = f"encoder.layers.{index}", f"{new}.layers.{index}"
        for theirs, ours in (("ffn1", "first"), ("ffn2", "second")):
            copier.layer_norm(f"{old}.{theirs}_layer_norm", f"{layer}.{ours}_norm", width)
            up, down = (f"{old}.{theirs}.{name}_dense" for name in ("intermediate", "output"))
            copier.feed_forward(up, down, f"{layer}.{ours}", width)
        copier.layer_norm(f"{old}.self_attn_layer_norm", f"{layer}.attention_norm", width)
        projections = [f"{old}.self_attn.linear_{name}" for name in "qkv"]
        copier.fused_linear(projections, f"{layer}.attention.qkv", width, width)
        copier.linear(f"{old}.self_attn.linear_out", f"{layer}.attention.out", width, width)
        wide.embedding(f"{old}.self_attn.distance_embedding", f"{layer}.distances", left + right + 1, width // heads)
        theirs, ours = f"{old}.conv_module", f"{layer}.convolution"
        copier.layer_norm(f"{theirs}.layer_norm", f"{ours}.norm", width)
        copier.pointwise_conv(f"{theirs}.pointwise_conv1", f"{ours}.up", width, 2 * width, bias=False)
        wide.conv(f"{theirs}.depthwise_conv", f"{ours}.conv", 1, width, bias=False)
        copier.layer_norm(f"{theirs}.depthwise_layer_norm", f"{ours}.conv_norm", width)
        copier.pointwise_conv(f"{theirs}.pointwise_conv2", f"{ours}.down", width, width, bias=False)
        copier.layer_norm(f"{old}.final_layer_norm", f"{layer}.final_norm", width)
    source.discard("masked_spec_embed")
    for index in source.indices("encoder.layers")[layers:]:
        source.discard(rf"encoder\.layers\.{index}\..*")
    return {"heads": heads, "eps": config.get("layer_norm_eps", 1e-5), "left": left}, width
