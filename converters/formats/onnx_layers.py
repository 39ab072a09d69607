"""The layers of an ONNX graph that torch exported, found by their wiring, since an export renames most weights."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import onnx

from mlx_engines.converters.formats.onnx_file import OnnxGraph, attributes, transposed
from mlx_engines.converters.tensors import LazyTensor
from mlx_engines.errors import CheckpointError

_PARAMETERS = {
    "Conv": ("weight", "bias"),
    "LayerNormalization": ("weight", "bias"),
    "BatchNormalization": ("weight", "bias", "running_mean", "running_var"),
}


@dataclass(frozen=True)
class OnnxLayer:
    kind: str  # Conv, Linear, LayerNormalization or BatchNormalization
    node: onnx.NodeProto
    parameters: Mapping[str, LazyTensor]  # by torch's names, in torch's layout
    sources: Sequence[str]  # their names in the file

    @property
    def shape(self) -> tuple[int, ...]:
        return self.parameters["weight"].shape

    def named(self, name: str) -> dict[str, LazyTensor]:
        """Its part of a state dict."""
        return {f"{name}.{key}": tensor for key, tensor in self.parameters.items()}


def find_layers(graph: OnnxGraph) -> Iterator[OnnxLayer]:
    """In the order in which they run."""
    values = graph.tensors | graph.constants

    def with_bias(kind: str, node: onnx.NodeProto, source: str, weight: LazyTensor) -> OnnxLayer:
        terms = (term for add in graph.readers(node.output[0], "Add") for term in add.input)
        for term in terms:
            if term in values and values[term].shape == weight.shape[:1]:
                return OnnxLayer(kind, node, {"weight": weight, "bias": values[term]}, (source, term))
        return OnnxLayer(kind, node, {"weight": weight}, (source,))

    for node in graph.nodes:
        stored = [name for name in node.input if name in values]
        if not stored or not node.output:
            continue
        first = values[stored[0]]
        if node.op_type in _PARAMETERS:
            pairs = zip(_PARAMETERS[node.op_type], node.input[1:], strict=False)
            parameters = {key: values[name] for key, name in pairs if name in values}
            if "weight" in parameters:
                yield OnnxLayer(node.op_type, node, parameters, stored)
        elif node.op_type == "MatMul" and stored == node.input[1:] and len(first.shape) == 2:
            yield with_bias("Linear", node, stored[0], transposed(first))
        elif node.op_type == "Mul" and len(first.shape) == 1:
            # Before opset 17 a layer norm is spelt out, and ends in a product and a sum.
            layer = with_bias("LayerNormalization", node, stored[0], first)
            if "bias" in layer.parameters:
                yield layer


def check_conv(graph: OnnxGraph, layer: OnnxLayer, name: str, *, stride: int = 1, dilation: int = 1) -> None:
    """Along the first axis. A convolution's tensors do not show these two."""
    found = attributes(layer.node)
    for key, expected in (("strides", stride), ("dilations", dilation)):
        if (value := (found.get(key) or [1])[0]) != expected:
            raise CheckpointError(f"cannot convert {graph.path}: {name} has {key} of {value} instead of {expected}")
