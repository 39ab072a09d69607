"""The ONNX export as upstream's own tensors and config. An export folds weight norm and renames most weights."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from mlx_engines.converters.formats.onnx_file import OnnxGraph, attributes, transposed
from mlx_engines.converters.tensors import LazyTensor
from mlx_engines.errors import CheckpointError

_WRAPPED = re.compile(r"(?:en|de)coder\.(.+)")  # the export put upstream's modules into two of its own
_PREDICTOR = re.compile(r"shared|(?:F0|N)\..*")  # called from outside the module that owns them
_TORCH_GATES = [0, 2, 3, 1]  # ONNX has input, output, forget, cell


def read_export(path: Path) -> tuple[dict[str, LazyTensor], dict[str, Any]]:
    graph = OnnxGraph(path)
    kinds = {node.op_type for node in graph.nodes}
    if any("Quant" in kind or "Integer" in kind or "NBits" in kind for kind in kinds):
        raise CheckpointError(f"{path} is quantised already; convert onnx/model.onnx instead")
    tensors = {match[1]: tensor for name, tensor in graph.tensors.items() if (match := _WRAPPED.fullmatch(name))}
    try:
        for node in graph.nodes:
            tensors.update(_weights(graph, node))
        return tensors, _config(graph)
    except (LookupError, StopIteration, ValueError) as error:
        raise CheckpointError(
            f"{path} is not laid out as onnx-community's export of Kokoro is; convert that, or the .pth file"
        ) from error


def _weights(graph: OnnxGraph, node: onnx.NodeProto) -> Iterator[tuple[str, LazyTensor]]:
    """A layer is named by its bias, which keeps its name, or else by its node."""
    if node.op_type == "LSTM":
        yield from _lstm(_module(node), *(graph.tensors[node.input[place]] for place in (1, 2, 3)))
    elif node.op_type in ("Conv", "ConvTranspose") and not _WRAPPED.fullmatch(node.input[1]):
        yield _weight_of(node.input[2]) if node.input[2:] else f"{_module(node)}.weight", graph.tensors[node.input[1]]
    elif node.op_type == "MatMul" and node.input[1] in graph.tensors:
        terms = [term for add in graph.readers(node.output[0], "Add") for term in add.input if term in graph.tensors]
        yield _weight_of(terms[0]), transposed(graph.tensors[node.input[1]])


def _weight_of(bias: str) -> str:
    return bias.partition(".")[2].removesuffix("bias") + "weight"


def _module(node: onnx.NodeProto) -> str:
    name = ".".join(node.name.split("/")[2:-1])
    return f"predictor.{name}" if _PREDICTOR.fullmatch(name) else name


def _lstm(name: str, inputs: LazyTensor, hidden: LazyTensor, biases: LazyTensor) -> Iterator[tuple[str, LazyTensor]]:
    def gates(tensor: LazyTensor, direction: int, shape: tuple[int, ...], half: int = 0) -> np.ndarray:
        by_gate = tensor.read()[direction].reshape(-1, 4, shape[0] // 4, *shape[1:])
        return np.reshape(by_gate[half, _TORCH_GATES], shape)

    for direction, suffix in enumerate(("l0", "l0_reverse")):
        for half, (kind, matrix) in enumerate((("ih", inputs), ("hh", hidden))):
            shape = matrix.shape[1:]
            yield f"{name}.weight_{kind}_{suffix}", LazyTensor(shape, partial(gates, matrix, direction, shape))
            bias = partial(gates, biases, direction, shape[:1], half)
            yield f"{name}.bias_{kind}_{suffix}", LazyTensor(shape[:1], bias)


def _config(graph: OnnxGraph) -> dict[str, Any]:
    """What the tensors' shapes do not say."""

    def nodes(pattern: str) -> list[onnx.NodeProto]:
        return sorted((node for node in graph.nodes if re.search(pattern, node.name)), key=lambda node: node.name)

    def each(pattern: str, attribute: str) -> list[int]:
        return [attributes(node)[attribute][0] for node in nodes(pattern)]

    strides = each(r"/ups\.\d/ConvTranspose$", "strides")
    blocks = len(nodes(r"/resblocks\.\d/convs1\.0/Conv$")) // max(1, len(strides))
    head_shape = nodes(r"/albert_layers\.0/attention/Concat$")[0]
    return {
        "plbert": {
            "num_attention_heads": int(graph.tensors[head_shape.input[2]].read().item()),
            "num_hidden_layers": sum(node.op_type == "Softmax" for node in graph.nodes),
        },
        "istftnet": {
            "upsample_rates": strides,
            "resblock_dilation_sizes": [each(rf"/resblocks\.{i}/convs1\.\d/Conv$", "dilations") for i in range(blocks)],
            "gen_istft_hop_size": each(r"/istft/stft/ConvTranspose$", "strides")[0],
        },
    }
