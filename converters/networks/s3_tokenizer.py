"""The S3 speech tokenizers, from the tensor names of the s3tokenizer package to the network's."""

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.tensors import Checkpoint

_BANDS = 128
_HEAD_WIDTH = 64


def convert_s3_tokenizer(source: Checkpoint, out: Conversion, old: str, new: str) -> None:
    copier = TensorCopier(source, out, Tier.SENSITIVE)
    wide = copier.at(Tier.WIDE)
    width = wide.conv(f"{old}.encoder.conv1", f"{new}.convs.0", _BANDS, None, 3)
    if width % _HEAD_WIDTH:
        raise source.error(f"the speech tokenizer's width of {width} does not divide into heads of {_HEAD_WIDTH}")
    wide.conv(f"{old}.encoder.conv2", f"{new}.convs.1", width, width, 3)
    for i in source.layers(f"{old}.encoder.blocks"):
        theirs, ours = f"{old}.encoder.blocks.{i}", f"{new}.blocks.{i}"
        projections = [f"{theirs}.attn.{name}" for name in ("query", "key", "value")]
        copier.fused_linear(projections, f"{ours}.attention.qkv", width, width, bias=(True, False, True))
        copier.linear(f"{theirs}.attn.out", f"{ours}.attention.out", width, width)
        wide.conv(f"{theirs}.attn.fsmn_block", f"{ours}.attention.memory", 1, width, 31, bias=False)
        copier.layer_norm(f"{theirs}.attn_ln", f"{ours}.attention_norm", width)
        copier.layer_norm(f"{theirs}.mlp_ln", f"{ours}.feed_norm", width)
        copier.feed_forward(f"{theirs}.mlp.0", f"{theirs}.mlp.2", f"{ours}.feed", width)
    wide.linear(f"{old}.quantizer._codebook.project_down", f"{new}.digits", width, 8)
