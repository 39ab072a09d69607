"""ECAPA-TDNN, under SpeechBrain's tensor names or under Qwen3-TTS's, which has no batch norms."""

import re

from mlx_engines.converters.batch_norm import take_batch_norm
from mlx_engines.converters.copier import TensorCopier


def convert_ecapa(copier: TensorCopier, old: str, new: str, *, bands: int, blocks: int, outputs: int | None) -> int:
    """Returns the embedding's width."""
    source, out = copier.source, copier.out
    has_norms = f"{old}.asp_bn.norm.running_var" in source
    inner = ".conv" if has_norms else ""  # SpeechBrain wraps each of torch's layers

    def tdnn(theirs: str, ours: str, inputs: int, outputs: int | None, kernel_size: int | None = None) -> int:
        width = copier.conv(f"{theirs}.conv{inner}", ours, inputs, outputs, kernel_size)
        if has_norms:  # it follows the ReLU, so it cannot be folded
            scale, shift = take_batch_norm(source, f"{theirs}.norm.norm", width)
            out.add(f"{ours}.scale", scale)
            out.add(f"{ours}.shift", shift)
        return width

    width = tdnn(f"{old}.blocks.0", f"{new}.pre", bands, None)
    for index in range(blocks):
        theirs, ours = f"{old}.blocks.{index + 1}", f"{new}.blocks.{index}"
        tdnn(f"{theirs}.tdnn1", f"{ours}.before", width, width, 1)
        links = source.indices(f"{theirs}.res2net_block.blocks")
        group = width // (len(links) + 1)
        for link in links:
            tdnn(f"{theirs}.res2net_block.blocks.{link}", f"{ours}.chain.{link}", group, group)
        tdnn(f"{theirs}.tdnn2", f"{ours}.after", width, width, 1)
        narrow = copier.conv(f"{theirs}.se_block.conv1{inner}", f"{ours}.squeeze", width, None, 1)
        copier.pointwise_conv(f"{theirs}.se_block.conv2{inner}", f"{ours}.excite", narrow, width)
    width = tdnn(f"{old}.mfa", f"{new}.merge", blocks * width, None)
    narrow = tdnn(f"{old}.asp.tdnn", f"{new}.attend", 3 * width, None, 1)
    copier.pointwise_conv(f"{old}.asp.conv{inner}", f"{new}.score", narrow, width)
    if not has_norms:
        return copier.pointwise_conv(f"{old}.fc", f"{new}.out", 2 * width, outputs)
    scale, shift = take_batch_norm(source, f"{old}.asp_bn.norm", 2 * width)
    weight = source.take(f"{old}.fc.conv.weight", outputs, 2 * width, 1)[:, :, 0]
    out.add(f"{new}.out.weight", weight * scale, copier.tier)
    out.add(f"{new}.out.bias", source.take(f"{old}.fc.conv.bias", len(weight)) + (weight * shift).sum(axis=1))
    source.discard(rf"{re.escape(old)}\..*\.num_batches_tracked")
    return len(weight)
