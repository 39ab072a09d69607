"""3D-Speaker's ERes2NetV2, up to its pooling."""

from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.tensors import Checkpoint

_POOLED_BANDS = 10  # of 80, after three halvings


def convert_eres2net(source: Checkpoint, out: Conversion, new: str) -> int:
    """Returns the width of the embedding."""
    copier = TensorCopier(source, out, Tier.SENSITIVE)
    source.discard(r"seg_1\..*|.*\.num_batches_tracked")
    channels = _conv(copier, "conv1", "bn1", f"{new}.first", 1, None, 3)
    for stage in range(4):
        finer = channels
        for index in source.layers(f"layer{stage + 1}"):
            channels = _block(copier, f"layer{stage + 1}.{index}", f"{new}.stages.{stage}.{index}", channels)
    copier.conv("layer3_ds", f"{new}.down", finer, channels, (3, 3), bias=False)
    _fusion(copier, "fuse34", f"{new}.fusion", channels)
    return channels * _POOLED_BANDS


def _block(copier: TensorCopier, old: str, new: str, inputs: int) -> int:
    scales = copier.source.layers(f"{old}.convs")
    width = _conv(copier, f"{old}.conv1", f"{old}.bn1", f"{new}.pre", inputs, None) // len(scales)
    for i in scales:
        _conv(copier, f"{old}.convs.{i}", f"{old}.bns.{i}", f"{new}.convs.{i}", width, width, 3)
    for i in scales[:-1] if copier.source.indices(f"{old}.fuse_models") else ():
        _fusion(copier, f"{old}.fuse_models.{i}", f"{new}.fusions.{i}", width)
    outputs = _conv(copier, f"{old}.conv3", f"{old}.bn3", f"{new}.post", width * len(scales), None)
    if inputs != outputs or f"{old}.shortcut.0.weight" in copier.source:
        _conv(copier, f"{old}.shortcut.0", f"{old}.shortcut.1", f"{new}.shortcut", inputs, outputs)
    return outputs


def _fusion(copier: TensorCopier, old: str, new: str, width: int) -> None:
    narrow = _conv(copier, f"{old}.local_att.0", f"{old}.local_att.1", f"{new}.squeeze", 2 * width, None)
    _conv(copier, f"{old}.local_att.3", f"{old}.local_att.4", f"{new}.excite", narrow, width)


def _conv(copier: TensorCopier, old: str, norm: str, new: str, inputs: int, outputs: int | None, size: int = 1) -> int:
    return copier.conv_batch_norm(old, norm, new, inputs, outputs, (size, size), as_linear=size == 1)
