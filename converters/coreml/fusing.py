"""Finding layer norm and attention again in the plain operations that MLX traces them to on a CPU."""

import math
from contextlib import suppress
from dataclasses import replace

from mlx_engines.converters.coreml.graph import Graph, Node, Tensor
from mlx_engines.converters.coreml.values import AS_GOOD_AS_INFINITE


class _NoMatch(Exception):
    pass


def fuse(graph: Graph) -> Graph:
    """Nodes that nothing needs any longer are dropped."""
    patterns = _Patterns(graph)
    needed, kept = {tensor.name for tensor in (*graph.outputs.values(), *graph.state_updates.values())}, []
    for node in reversed(graph.nodes):
        if any(out.name in needed for out in node.outputs):
            kept.append(patterns.ending_in(node))
            needed.update(tensor.name for tensor in kept[-1].inputs)
    return replace(graph, nodes=kept[::-1])


class _Patterns:
    def __init__(self, graph: Graph) -> None:
        self._makers = {out.name: node for node in graph.nodes for out in node.outputs}
        self._constants = graph.constants

    def ending_in(self, node: Node) -> Node:
        """One node for the whole pattern, or else the node as it is."""
        with suppress(_NoMatch):
            if node.primitive == "Multiply":
                return self._layer_norm(node)
            if node.primitive == "Matmul":
                return self._attention(node)
        return node

    def _layer_norm(self, node: Node) -> Node:
        """Up to the scale and the bias."""
        centred, gain = node.inputs
        x, mean = self._made(centred, "Subtract").inputs
        root = self._made(gain, "Sqrt")
        variance, epsilon = self._made(root.inputs[0], "Add").inputs
        squared = self._made(self._mean_of(variance), "Square").inputs[0]
        if not root.arguments[0] or self._mean_of(mean) != x or squared != centred:
            raise _NoMatch
        return Node("Normalize", [x], node.outputs, [self._scalar(epsilon)])

    def _attention(self, node: Node) -> Node:
        """Grouped-query attention has a fifth axis, and stays unfused."""
        weights, values = node.inputs
        (scores,) = self._made(weights, "Softmax").inputs
        masking, mask = self._makers.get(scores.name), []
        if masking is not None and masking.primitive == "Add":
            scores, *mask = masking.inputs
        elif masking is not None and masking.primitive == "Select":
            *mask, scores, fill = masking.inputs
            if self._scalar(fill) > -AS_GOOD_AS_INFINITE:
                raise _NoMatch
        scaled, transposed = self._made(scores, "Matmul").inputs
        scale, queries = self._made(scaled, "Multiply").inputs
        transpose = self._made(transposed, "Transpose")
        (keys,) = transpose.inputs
        alike = queries.shape[:2] == keys.shape[:2] == values.shape[:2]
        if list(transpose.arguments[0]) != [0, 1, 3, 2] or not alike or len(values.shape) != 4:
            raise _NoMatch
        return Node("Attention", [queries, keys, values, *mask], node.outputs, [self._scalar(scale)])

    def _unbroadcast(self, tensor: Tensor) -> Tensor:
        while tensor.name in self._makers and self._makers[tensor.name].primitive == "Broadcast":
            tensor = self._makers[tensor.name].inputs[0]
        return tensor

    def _made(self, tensor: Tensor, primitive: str) -> Node:
        maker = self._makers.get(self._unbroadcast(tensor).name)
        if maker is None or maker.primitive != primitive:
            raise _NoMatch
        return maker

    def _scalar(self, tensor: Tensor) -> float:
        tensor = self._unbroadcast(tensor)
        if tensor.name not in self._constants or tensor.shape:
            raise _NoMatch
        return float(self._constants[tensor.name])

    def _mean_of(self, tensor: Tensor) -> Tensor:
        total, factor = self._made(tensor, "Multiply").inputs
        reduce = self._made(total, "Reduce")
        (x,), (kind, axes) = reduce.inputs, reduce.arguments
        summed = (kind, list(axes)) == (2, [len(x.shape) - 1])
        if not summed or not math.isclose(self._scalar(factor) * x.shape[-1], 1, rel_tol=1e-6):
            raise _NoMatch
        return x
