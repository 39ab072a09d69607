"""CAM++, from 3D-Speaker's tensor names or CosyVoice's ONNX file. A batch norm is folded into the layer before it."""

import itertools
import re
from pathlib import Path

from mlx_engines.converters.batch_norm import take_batch_norm
from mlx_engines.converters.conversion import Conversion, Tier
from mlx_engines.converters.copier import TensorCopier
from mlx_engines.converters.formats.onnx_file import OnnxGraph
from mlx_engines.converters.formats.onnx_layers import OnnxLayer, check_conv, find_layers
from mlx_engines.converters.tensors import Checkpoint, LazyTensor
from mlx_engines.errors import CheckpointError

_POOLED_BANDS = 10
_DILATIONS = (1, 2, 2)  # by block
# The convolutions before the first dense layer, in the order in which they run, and their strides.
_FRONT = {
    "head.conv1": 1,
    **{
        f"head.layer{layer}.{name}": stride
        for layer in (1, 2)
        for name, stride in (("0.conv1", 2), ("0.conv2", 1), ("0.shortcut.0", 2), ("1.conv1", 1), ("1.conv2", 1))
    },
    "head.conv2": 2,
    "xvector.tdnn.linear": 2,
}
_DENSE_LAYER = ("linear1", "cam_layer.linear_local", "cam_layer.linear1", "cam_layer.linear2")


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
        if f"{old}.{conv}.bias" in source and f"{old}.{norm}.running_var" not in source:  # an export has folded it
            if size == 1:
                return copier.pointwise_conv(names[0], names[2], inputs, outputs)
            return copier.conv(names[0], names[2], inputs, outputs, size)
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
    norm = "xvector.dense.nonlinear.batchnorm"
    # It is not affine, but ONNX has no such form, so an export gives it ones and zeros.
    return folded("xvector.dense.linear", norm, "out", 2 * width, None, 1, affine=f"{old}.{norm}.weight" in source)


def convert_onnx_campplus(path: Path, out: Conversion, new: str) -> int:
    """Converts `campplus.onnx`, and returns the embedding's width."""
    source = Checkpoint(str(path), _state_dict(OnnxGraph(path), "campplus"))
    width = convert_campplus(source, out, "campplus", new)
    source.check_all_used()
    return width


def _state_dict(graph: OnnxGraph, prefix: str) -> dict[str, LazyTensor]:
    """Names the weights by the order of their layers, since folding a batch norm leaves a weight only a number.

    A batch norm remains at the start of each dense layer and each transit layer, and at the very end.
    """
    norms: list[OnnxLayer] = []
    runs: list[list[OnnxLayer]] = [[]]  # the convolutions before the first norm, and after each
    for layer in find_layers(graph):
        if layer.kind == "BatchNormalization":
            norms.append(layer)
            runs.append([])
        elif layer.kind == "Conv":
            runs[-1].append(layer)
    # A dense layer has four and a transit layer one. The output layer follows the last transit layer.
    if not re.fullmatch(rf"{len(_FRONT)}( 4)+ 1( 4)+ 1( 4)+ 2 0", " ".join(str(len(run)) for run in runs)):
        cause = "it is not CosyVoice's CAM++; its convolutions and batch norms come in another order"
        raise CheckpointError(f"cannot convert {graph.path}: {cause}")

    named = dict(zip(_FRONT, runs[0], strict=True))
    for name, stride in _FRONT.items():
        check_conv(graph, named[name], name, stride=stride)
    block, count = 1, 0
    for norm, run in zip(norms[:-1], runs[1:-1], strict=True):
        if len(run) == len(_DENSE_LAYER):
            count += 1
            name = f"xvector.block{block}.tdnnd{count}"
            named[f"{name}.nonlinear1.batchnorm"] = norm
            named |= {f"{name}.{part}": conv for part, conv in zip(_DENSE_LAYER, run, strict=True)}
            check_conv(graph, run[1], name, dilation=_DILATIONS[block - 1])
        else:
            named[f"xvector.transit{block}.nonlinear.batchnorm"] = norm
            named[f"xvector.transit{block}.linear"] = run[0]
            block, count = block + 1, 0
    named["xvector.dense.linear"] = runs[-2][1]
    named["xvector.dense.nonlinear.batchnorm"] = norms[-1]
    return {key: tensor for name, layer in named.items() for key, tensor in layer.named(f"{prefix}.{name}").items()}
