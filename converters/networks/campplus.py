"""CAM++, from 3D-Speaker's tensor names to the network's. A batch norm is folded into the layer before it."""

import itertools

from mlx_engines.converters.batch_norm import take_batch_norm
from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.tensors import Checkpoint

_POOLED_BANDS = 10


def convert_campplus(source: Checkpoint, out: Conversion, old: str, new: str) -> int:
    """Returns the embedding's width."""
    copier = TensorCopier(source, out, Tier.WIDE)

    def folded(
        conv: str,
        norm: str,
        ours: str,
        inputs: int,
        outputs: int | None,
        size: int | tuple[int, int],
        affine: bool = True,
    ) -> int:
        names = (f"{old}.{conv}", f"{old}.{norm}", f"{new}.{ours}")
        return copier.conv_batch_norm(*names, inputs, outputs, size, affine=affine, as_linear=size == 1)

    def norm_before(name: str, ours: str, width: int) -> None:
        for part, values in zip(
            ("scale", "shift"), take_batch_norm(source, f"{old}.{name}.batchnorm", width), strict=True
        ):
            out.add(f"{new}.{ours}.{part}", values)

    width = folded("head.conv1", "head.bn1", "first", 1, None, (3, 3))
    for i, block in enumerate(f"head.layer{layer}.{place}" for layer in (1, 2) for place in (0, 1)):
        folded(f"{block}.conv1", f"{block}.bn1", f"residuals.{i}.first", width, width, (3, 3))
        folded(f"{block}.conv2", f"{block}.bn2", f"residuals.{i}.second", width, width, (3, 3))
        if i % 2 == 0:
            folded(f"{block}.shortcut.0", f"{block}.shortcut.1", f"residuals.{i}.shortcut", width, width, (1, 1))
    folded("head.conv2", "head.bn2", "last", width, width, (3, 3))
    width = folded("xvector.tdnn.linear", "xvector.tdnn.nonlinear.batchnorm", "entry", width * _POOLED_BANDS, None, 5)
    for i in range(3):
        for j in itertools.count():
            theirs, ours = f"xvector.block{i + 1}.tdnnd{j + 1}", f"blocks.{i}.layers.{j}"
            if f"{old}.{theirs}.linear1.weight" not in source:
                break
            norm_before(f"{theirs}.nonlinear1", f"{ours}.narrow", width)
            narrow = folded(f"{theirs}.linear1", f"{theirs}.nonlinear2.batchnorm", f"{ours}.narrow", width, None, 1)
            theirs, ours = f"{old}.{theirs}.cam_layer", f"{new}.{ours}"
            growth = copier.conv(f"{theirs}.linear_local", f"{ours}.local", narrow, None, 3, bias=False)
            squeezed = copier.pointwise_conv(f"{theirs}.linear1", f"{ours}.squeeze", narrow, None)
            width += copier.pointwise_conv(f"{theirs}.linear2", f"{ours}.excite", squeezed, growth)
        theirs, ours = f"xvector.transit{i + 1}", f"blocks.{i}.transit"
        norm_before(f"{theirs}.nonlinear", ours, width)
        if i < 2:
            width = copier.pointwise_conv(f"{old}.{theirs}.linear", f"{new}.{ours}", width, None, bias=False)
        else:
            width = folded(f"{theirs}.linear", "xvector.out_nonlinear.batchnorm", ours, width, None, 1)
    source.discard(rf"{old}\..*\.num_batches_tracked")
    return folded("xvector.dense.linear", "xvector.dense.nonlinear.batchnorm", "out", 2 * width, None, 1, affine=False)
