"""Reading the weights and the structure of an `.onnx` file. Nothing in it is run."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from mlx_engines.converters.tensors import LazyTensor
from mlx_engines.errors import CheckpointError


class OnnxGraph:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            graph = onnx.load_model_from_string(path.read_bytes()).graph
        except (DecodeError, OSError) as error:
            raise CheckpointError(f"{path} is not a whole ONNX file; download it again") from error
        if not graph.initializer:
            raise CheckpointError(f"{path} is not an ONNX model with weights")
        self.tensors = {
            tensor.name: LazyTensor(tuple(tensor.dims), partial(self._read, tensor)) for tensor in graph.initializer
        }
        self.nodes = list(graph.node)
        self.constants = {
            node.output[0]: LazyTensor(tuple(value.t.dims), partial(self._read, value.t))
            for node in self.nodes
            if node.op_type == "Constant" and node.output
            for value in node.attribute
            if value.name == "value"
        }
        self._readers: defaultdict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in self.nodes:
            # torch stores equal tensors once, and names the others through Identity.
            if node.op_type == "Identity" and node.input and node.output and node.input[0] in self.tensors:
                self.tensors[node.output[0]] = self.tensors[node.input[0]]
                continue
            for name in node.input:
                self._readers[name].append(node)

    def readers(self, name: str, op_type: str) -> list[onnx.NodeProto]:
        return [node for node in self._readers[name] if node.op_type == op_type]

    def _read(self, tensor: onnx.TensorProto) -> np.ndarray:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            raise CheckpointError(f"{self.path} keeps {tensor.name} in another file; export it as one file")
        try:
            return np.asarray(onnx.numpy_helper.to_array(tensor))
        except (ValueError, TypeError, KeyError) as error:
            raise CheckpointError(f"the tensor {tensor.name} of {self.path} is damaged ({error})") from error


def transposed(matrix: LazyTensor) -> LazyTensor:
    """MatMul holds a linear layer's matrix as (inputs, outputs)."""
    return LazyTensor(matrix.shape[::-1], lambda: np.ascontiguousarray(matrix.read().T))


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
