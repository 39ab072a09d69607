"""F5-TTS's diffusion transformer and its ConvNeXt V2 blocks, under their upstream names."""

import numpy as np

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.tensors import Checkpoint

_HEAD_WIDTH = 64


def convert_dit(source: Checkpoint, out: Conversion, old: str, new: str, context: int) -> int:
    """`context` is the width of the features that come beside the state and the prompt. Returns the mel bands."""
    sensitive = TensorCopier(source, out, Tier.SENSITIVE)
    bands, width = convert_backbone(source, out, old, new, context)
    for index in source.layers(f"{old}.transformer_blocks"):
        layer, block = f"{old}.transformer_blocks.{index}", f"{new}.blocks.{index}"
        sensitive.linear(f"{layer}.attn_norm.linear", f"{block}.modulation", width, 6 * width)
        convert_branches(source, out, f"{layer}.attn", f"{layer}.ff", block, width)
    sensitive.linear(f"{old}.norm_out.linear", f"{new}.modulation", width, 2 * width)
    return bands


def convert_backbone(source: Checkpoint, out: Conversion, old: str, new: str, context: int) -> tuple[int, int]:
    """What the DiT shares with E2's UNetT. Returns the mel bands and the width."""
    wide = TensorCopier(source, out, Tier.WIDE)
    bands, width = source.shape(f"{old}.proj_out.weight", None, None)
    convert_timestep_embedding(source, out, f"{old}.time_embed", f"{new}.time", width)
    projection = source.take(f"{old}.input_embed.proj.weight", width, 2 * bands + context)
    wide.layer(f"{old}.input_embed.proj", f"{new}.state", projection[:, :bands], bias=False)
    wide.layer(f"{old}.input_embed.proj", f"{new}.context", projection[:, bands:])
    for index in range(2):
        conv = f"{old}.input_embed.conv_pos_embed.conv{index + 1}.0"  # CosyVoice's name
        if f"{conv}.weight" not in source:
            conv = f"{old}.input_embed.conv_pos_embed.conv1d.{2 * index}"
        wide.conv(conv, f"{new}.positions.{index}", None, width)
    # A checkpoint in half precision has rounded these, and upstream uses them as they are stored.
    rates = f"{old}.rotary_embed.inv_freq"
    exact = 1e4 ** -(np.arange(0, _HEAD_WIDTH, 2, dtype=np.float32) / _HEAD_WIDTH)
    out.add(f"{new}.rotary_rates", source.take(rates, len(exact)) if rates in source else exact)
    wide.linear(f"{old}.proj_out", f"{new}.out", width, bands)
    return bands, width


def convert_branches(source: Checkpoint, out: Conversion, attention: str, mlp: str, new: str, width: int) -> None:
    """One block's attention and MLP."""
    bulk = TensorCopier(source, out)
    inner = source.shape(f"{attention}.to_q.weight", None, width)[0]
    bulk.fused_linear([f"{attention}.to_{name}" for name in "qkv"], f"{new}.qkv", width, inner)
    bulk.linear(f"{attention}.to_out.0", f"{new}.out", inner, width)
    bulk.feed_forward(f"{mlp}.ff.0.0", f"{mlp}.ff.2", f"{new}.feed", width)


def convert_timestep_embedding(source: Checkpoint, out: Conversion, old: str, new: str, width: int) -> None:
    wide = TensorCopier(source, out, Tier.WIDE)
    wide.linear(f"{old}.time_mlp.0", f"{new}.up", None, width)
    wide.linear(f"{old}.time_mlp.2", f"{new}.down", width, width)


def convert_convnext_v2(source: Checkpoint, out: Conversion, old: str, new: str, width: int) -> None:
    """Writes the list of blocks `old`."""
    copier = TensorCopier(source, out, Tier.SENSITIVE)
    for index in source.layers(old):
        layer, block = f"{old}.{index}", f"{new}.{index}"
        copier.at(Tier.WIDE).conv(f"{layer}.dwconv", f"{block}.conv", None, width)
        copier.layer_norm(f"{layer}.norm", f"{block}.norm", width)
        hidden = copier.feed_forward(f"{layer}.pwconv1", f"{layer}.pwconv2", block, width)
        for theirs, ours in (("gamma", "weight"), ("beta", "bias")):
            out.add(f"{block}.response.{ours}", source.take(f"{layer}.grn.{theirs}", 1, 1, hidden)[0, 0])
