"""The two halves of Qwen3-TTS's 12 Hz codec. Each has its own copy of the codebooks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.networks.codec import convert_vocoder, convert_window_transformer
from mlx_engines.converters.tensors import Checkpoint

_SCALES = ("self_attn_layer_scale.scale", "mlp_layer_scale.scale")
# The encoder's one shape that Qwen released, of those that Mimi's config allows.
_MIMI = {
    "num_residual_layers": 1,
    "num_semantic_quantizers": 1,
    "pad_mode": "constant",
    "use_causal_conv": True,
    "hidden_act": "gelu",
}


def decoder(source: Checkpoint, out: Conversion, config: Mapping[str, Any], books: int, size: int) -> dict[str, Any]:
    copier = TensorCopier(source, out, Tier.WAVEFORM)

    def snake(old: str, new: str, channels: int) -> None:
        for name in ("alpha", "beta"):  # stored as logarithms
            out.add(f"{new}.{name}", np.exp(source.take(f"{old}.{name}", channels)))

    for theirs, ours, count in (("rvq_first", "semantic", 1), ("rvq_rest", "acoustic", books - 1)):
        old = f"decoder.quantizer.{theirs}"
        width = _codebooks(copier, f"{old}.vq.layers.{{}}._codebook", "embedding_sum", f"codec.{ours}", count, size)
        copier.pointwise_conv(f"{old}.output_proj", f"codec.{ours}.output", width, config["codebook_dim"], bias=False)
    source.discard(r"decoder\.quantizer\.\w+\.input_proj\.weight")
    latent = copier.conv("decoder.pre_conv.conv", "codec.pre", config["codebook_dim"], None)
    transformer = convert_window_transformer(
        copier,
        "decoder.pre_transformer",
        "codec.transformer",
        window=int(config["sliding_window"]),
        scales=_SCALES,
        head_width=config["head_dim"],
        eps=config["rms_norm_eps"],
        rope_theta=config["rope_theta"],
    )
    copier.linear("decoder.pre_transformer.input_proj", "codec.input", latent, transformer["width"])
    copier.linear("decoder.pre_transformer.output_proj", "codec.output", transformer["width"], latent)
    vocoder = convert_vocoder(
        copier,
        "decoder.upsample",
        "decoder.decoder",
        "codec.vocoder",
        latent,
        factors=config["upsampling_ratios"],
        strides=config["upsample_rates"],
        unit=(("act1", "conv1"), ("act2", "conv2")),
        snake=snake,
    )
    return {"transformer": transformer, "vocoder": vocoder}


def encoder(source: Checkpoint, out: Conversion, config: Mapping[str, Any], books: int, size: int) -> dict[str, Any]:
    if odd := [name for name, value in _MIMI.items() if config.get(name, value) != value]:
        raise source.error(f"its encoder's {odd[0]} is not the released one")
    copier = TensorCopier(source, out, Tier.WIDE)
    old = "encoder.encoder.layers"
    width = copier.conv(f"{old}.0.conv", "encoder.pre", 1, None)
    strides = config["upsampling_ratios"][::-1]
    for index, stride in enumerate(strides):
        block, new = f"{old}.{3 * index + 1}.block", f"encoder.stages.{index}"
        narrow = copier.conv(f"{block}.1.conv", f"{new}.narrow", width, None)
        copier.pointwise_conv(f"{block}.3.conv", f"{new}.widen", narrow, width)
        width = copier.conv(f"{old}.{3 * index + 3}.conv", f"{new}.down", width, None, 2 * stride)
    width = copier.conv(f"{old}.{3 * len(strides) + 2}.conv", "encoder.post", width, None)
    transformer = _mimi_transformer(copier, config, width)
    copier.conv("encoder.downsample.conv", "encoder.down", width, width, 4, bias=False)
    for name, count in (("semantic", 1), ("acoustic", books - 1)):
        old = f"encoder.quantizer.{name}_residual_vector_quantizer"
        narrow = _codebooks(copier, f"{old}.layers.{{}}.codebook", "embed_sum", f"encoder.{name}", count, size)
        copier.pointwise_conv(f"{old}.input_proj", f"encoder.{name}.input", width, narrow, bias=False)
    # Mimi's further codebooks, its way back from codes, and flags of training.
    source.discard(r"encoder\.quantizer\.\w+\.(output_proj\.weight|layers\.\d+\.codebook\.\w+)")
    return transformer


def _mimi_transformer(copier: TensorCopier, config: Mapping[str, Any], width: int) -> dict[str, Any]:
    heads, kv_heads, head_width = config["num_attention_heads"], config["num_key_value_heads"], config["head_dim"]
    for index in range(config["num_hidden_layers"]):
        old, new = f"encoder.encoder_transformer.layers.{index}", f"encoder.transformer.layers.{index}"
        copier.layer_norm(f"{old}.input_layernorm", f"{new}.attention_norm", width)
        copier.layer_norm(f"{old}.post_attention_layernorm", f"{new}.mlp_norm", width)
        projections = [f"{old}.self_attn.{name}_proj" for name in "qkv"]
        outputs = [count * head_width for count in (heads, kv_heads, kv_heads)]
        copier.fused_linear(projections, f"{new}.qkv", width, outputs, bias=False)
        copier.linear(f"{old}.self_attn.o_proj", f"{new}.out", heads * head_width, width, bias=False)
        copier.feed_forward(f"{old}.mlp.fc1", f"{old}.mlp.fc2", new, width, bias=False)
        for theirs, ours in zip(_SCALES, ("attention_scale", "mlp_scale"), strict=True):
            copier.tensor(f"{old}.{theirs}", f"{new}.{ours}", width)
    return {
        "heads": heads,
        "kv_heads": kv_heads,
        "head_width": head_width,
        "eps": config["norm_eps"],
        "rope_theta": config["rope_theta"],
        "rope_interleaved": False,
        # Upstream heeds the config's sliding_window under FlashAttention only.
        "window": config["max_position_embeddings"],
    }


def _codebooks(copier: TensorCopier, pattern: str, sums: str, new: str, count: int, size: int) -> int:
    """Each vector is stored as a running sum and a count. Returns their width."""
    width = copier.source.shape(f"{pattern.format(0)}.{sums}", size, None)[1]
    for index in range(count):
        old = pattern.format(index)
        usage = copier.source.take(f"{old}.cluster_usage", size).clip(min=1e-5)
        vectors = copier.source.take(f"{old}.{sums}", size, width) / usage[:, None]
        copier.out.add(f"{new}.books.{index}.vectors", vectors, Tier.WIDE)
    return width
