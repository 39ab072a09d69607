"""CAM++, from 3D-Speaker's tensor names to those of `nn.campplus`. A batch norm goes into the layer before it."""

import itertools

import numpy as np

from mlx_engines.converters.batch_norm import take_batch_norm
from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.networks.codec import Layers
from mlx_engines.converters.tensors import Checkpoint

_POOLED_BANDS = 10


def convert_campplus(source: Checkpoint, out: Conversion, old: str, new: str) -> int:
    """Returns the embedding's width."""
    layers = Layers(source, out, Tier.WIDE)

    def folded(conv: str, norm: str, ours: str, *shape: int | None, affine: bool = True) -> int:
        weight = np.moveaxis(source.take(f"{old}.{conv}.weight", *shape), 1, -1)
        weight = weight[:, 0] if shape[2:] == (1,) else weight
        scale, shift = take_batch_norm(source, f"{old}.{norm}", len(weight), affine=affine)
        out.add(f"{new}.{ours}.weight", (weight.T * scale).T, Tier.WIDE)
        out.add(f"{new}.{ours}.bias", shift)
        return len(weight)

    def norm_before(name: str, ours: str, width: int) -> None:
        for part, values in zip(
            ("scale", "shift"), take_batch_norm(source, f"{old}.{name}.batchnorm", width), strict=True
        ):
            out.add(f"{new}.{ours}.{part}", values)

    width = folded("head.conv1", "head.bn1", "first", None, 1, 3, 3)
    for i, block in enumerate(f"head.layer{layer}.{place}" for layer in (1, 2) for place in (0, 1)):
        folded(f"{block}.conv1", f"{block}.bn1", f"residuals.{i}.first", width, width, 3, 3)
        folded(f"{block}.conv2", f"{block}.bn2", f"residuals.{i}.second", width, width, 3, 3)
        if i % 2 == 0:
            folded(f"{block}.shortcut.0", f"{block}.shortcut.1", f"residuals.{i}.shortcut", width, width, 1, 1)
    folded("head.conv2", "head.bn2", "last", width, width, 3, 3)
    width = folded("xvector.tdnn.linear", "xvector.tdnn.nonlinear.batchnorm", "entry", None, width * _POOLED_BANDS, 5)
    for i in range(3):
        for j in itertools.count():
            theirs, ours = f"xvector.block{i + 1}.tdnnd{j + 1}", f"blocks.{i}.layers.{j}"
            if f"{old}.{theirs}.linear1.weight" not in source:
                break
            norm_before(f"{theirs}.nonlinear1", f"{ours}.narrow", width)
            narrow = folded(f"{theirs}.linear1", f"{theirs}.nonlinear2.batchnorm", f"{ours}.narrow", None, width, 1)
            theirs, ours = f"{old}.{theirs}.cam_layer", f"{new}.{ours}"
            growth = layers.conv(f"{theirs}.linear_local", f"{ours}.local", None, narrow, 3, bias=False)
            squeezed = layers.linear(f"{theirs}.linear1", f"{ours}.squeeze", None, narrow, conv=True)
            width += layers.linear(f"{theirs}.linear2", f"{ours}.excite", growth, squeezed, conv=True)
        theirs, ours = f"xvector.transit{i + 1}", f"blocks.{i}.transit"
        norm_before(f"{theirs}.nonlinear", ours, width)
        if i < 2:
            width = layers.linear(f"{old}.{theirs}.linear", f"{new}.{ours}", None, width, bias=False, conv=True)
        else:
            width = folded(f"{theirs}.linear", "xvector.out_nonlinear.batchnorm", ours, None, width, 1)
    source.discard(rf"{old}\..*\.num_batches_tracked")
    return folded("xvector.dense.linear", "xvector.dense.nonlinear.batchnorm", "out", None, 2 * width, 1, affine=False)
