"""A traced graph as a MIL program, in float32."""

import math
from typing import Any

from coremltools import target
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import Function, Program, types

from mlx_engines.converters.coreml import arithmetic, movement
from mlx_engines.converters.coreml.fusing import fuse
from mlx_engines.converters.coreml.graph import Graph, Node, untranslated
from mlx_engines.converters.coreml.values import MAX_RANK, Unsupported, Value, Var, constant, mil_dtype, reshape

# The first with 4-bit weights, and with functions that share theirs.
TARGET = target.iOS18
_RULES = arithmetic.RULES | movement.RULES


def translate(graph: Graph) -> Any:
    graph = fuse(graph)
    placeholders = {
        name: mb.placeholder(tensor.shape, types.string_to_builtin(mil_dtype(tensor.dtype)), name=name)
        for name, tensor in graph.inputs.items()
    }
    placeholders |= {name: mb.state_tensor_placeholder(own.shape, types.fp16) for name, own in graph.states.items()}
    unwritten = dict(graph.state_updates)
    with Function(placeholders, opset_version=TARGET) as function:
        values = {tensor.name: Value(function.inputs[name], tensor.shape) for name, tensor in graph.inputs.items()}
        for name, tensor in graph.states.items():
            values[tensor.name] = Value(_widened(mb.read_state(input=function.inputs[name])), tensor.shape)
        for name, array in graph.constants.items():
            values[name] = Value(constant(array) if array.size else None, array.shape)
        for node in graph.nodes:
            results = _translate_node(node, [values[tensor.name] for tensor in node.inputs])
            values.update(zip((tensor.name for tensor in node.outputs), results, strict=True))
            for name in [name for name, tensor in unwritten.items() if tensor.name in values]:
                tensor = unwritten.pop(name)
                values[tensor.name] = _stored(values[tensor.name], function.inputs[name])
        outputs = []
        for name, tensor in graph.outputs.items():
            # CoreML returns neither scalars nor booleans.
            var = reshape(values[tensor.name].whole(), tensor.shape or (1,))
            outputs.append(mb.identity(x=mb.cast(x=var, dtype="int32") if tensor.dtype == "bool" else var, name=name))
        function.set_outputs(outputs)
    program = Program()
    program.add_function("main", function)
    return program


def _widened(var: Var) -> Var:
    return mb.cast(x=var, dtype="fp32")


def _stored(value: Value, state: Var) -> Value:
    """Written at once and read back, so that CoreML need not keep a second copy for the operations that follow."""
    written = mb.coreml_update_state(state=state, value=mb.cast(x=value.whole(), dtype="fp16"))
    return Value(_widened(written), value.shape)


def _translate_node(node: Node, inputs: list[Value]) -> list[Value]:
    if not any(math.prod(tensor.shape) for tensor in node.outputs):
        return [Value(None, tensor.shape) for tensor in node.outputs]  # MIL has no empty tensors
    try:
        if node.primitive not in _RULES:
            raise Unsupported("at all")
        if any(len(tensor.shape) > MAX_RANK for tensor in node.outputs):
            raise Unsupported(f"with more than {MAX_RANK} axes")
        for tensor in node.outputs:
            mil_dtype(tensor.dtype)
        result = _RULES[node.primitive](node, *inputs)
    except Unsupported as error:
        raise untranslated(node.primitive, str(error)) from None
    return result if isinstance(result, list) else [result]
