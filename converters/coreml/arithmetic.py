"""MLX primitives that compute. Each rule takes the traced node and its inputs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from coremltools.converters.mil import Builder as mb

from mlx_engines.converters.coreml.graph import Node
from mlx_engines.converters.coreml.values import FAR, Unsupported, Value, Var, cut, mil_dtype, reshape, unreshaped

Rule = Callable[..., Value | list[Value]]
# MIL adds an epsilon of its own to these unless it is given one.
_NO_EPSILON = np.float32(0)


def _elementwise(build: Callable[..., Var]) -> Rule:
    def rule(node: Node, *values: Value) -> Value:
        swapped = any(value.swapped for value in values)
        return Value(build(node, *(value.compact(swapped) for value in values)), node.outputs[0].shape, swapped)

    return rule


def _direct(operation: str) -> Rule:
    return _elementwise(lambda _, *vars_: getattr(mb, operation)(**dict(zip("xy", vars_, strict=False))))


def _is_integer(node: Node) -> bool:
    return mil_dtype(node.inputs[0].dtype) == "int32"


def _cast(node: Node, x: Var) -> Var:
    source, target = mil_dtype(node.inputs[0].dtype), mil_dtype(node.outputs[0].dtype)
    return x if source == target else mb.cast(x=x, dtype=target)


def _log(node: Node, x: Var) -> Var:
    natural, base = mb.log(x=x), (2, 10, None)[node.arguments[0]]
    return natural if base is None else mb.mul(x=natural, y=np.float32(1 / np.log(base)))


def _select(node: Node, condition: Value, a: Value, b: Value) -> Value:
    swapped = any(value.swapped for value in (condition, a, b))
    # MIL takes the result's shape from the two choices alone.
    cond, yes, no = condition.whole(swapped), a.compact(swapped), b.compact(swapped)
    var = mb.select(cond=cond, a=yes if no.shape == cond.shape else a.whole(swapped), b=no)
    return Value(var, node.outputs[0].shape, swapped)


def _matmul(node: Node, a: Value, b: Value) -> Value:
    shape = node.outputs[0].shape
    weight = b.var.val
    if weight is not None and a.var.val is None and weight.size == np.prod(b.shape[-2:]) == np.prod(weight.shape[-2:]):
        x = a.whole()
        # MLX flattens the batch first. Undoing that lets the bias join the product.
        if unreshaped(x).rank in (2, 3) and unreshaped(x).shape[-1] == x.shape[-1]:
            x = unreshaped(x)
        elif x.rank > 3:
            x = reshape(x, (int(np.prod(x.shape[:-1])), x.shape[-1]))
        y = mb.linear(x=x, weight=np.ascontiguousarray(weight.reshape(b.shape[-2:]).T))
        return Value(reshape(y, shape), shape)
    return Value(mb.matmul(x=a.whole(), y=b.whole()), shape)


def _add_matmul(node: Node, a: Value, b: Value, c: Value) -> Value:
    alpha, beta = (np.float32(factor) for factor in node.arguments)
    product = mb.mul(x=_matmul(node, a, b).var, y=alpha)
    return Value(mb.add(x=product, y=mb.mul(x=c.compact(), y=beta)), node.outputs[0].shape)


def _convolution(node: Node, x: Value, kernel: Value) -> Value:
    if len(x.shape) != 3:
        raise Unsupported("over more than one axis")
    (stride,), (before,), (after,), (dilation,), (spread,), groups, flip = node.arguments
    weight = kernel.whole().val
    if weight is None:
        raise Unsupported("with a kernel that depends on the input")
    outputs, taps, inputs = weight.shape
    common: dict[str, Any] = {"x": x.whole(swapped=True), "dilations": [dilation], "groups": groups}
    if spread == 1:
        weight = np.ascontiguousarray((weight[:, ::-1] if flip else weight).transpose(0, 2, 1))
        if min(before, after) < 0:
            raise Unsupported("with negative padding")
        padding = {"pad_type": "custom", "pad": [before, after]} if before or after else {}
        return Value(mb.conv(weight=weight, strides=[stride], **padding, **common), node.outputs[0].shape, True)
    # MLX writes a transposed convolution as a flipped one over a spread input, padded by the kernel's span.
    span = (taps - 1) * dilation
    if not flip or stride != 1 or before > span:
        raise Unsupported("over a spread input, other than as a transposed convolution")
    weight = weight.reshape(groups, outputs // groups, taps, inputs).transpose(0, 3, 1, 2)
    y = mb.conv_transpose(
        weight=np.ascontiguousarray(weight).reshape(groups * inputs, -1, taps), strides=[spread], **common
    )
    if after > span:
        y = mb.pad(x=y, pad=[0, after - span])
    shape = node.outputs[0].shape
    return Value(cut(y, 2, span - before, span - before + shape[1]), shape, True)


def _reduce(node: Node, x: Value) -> Value:
    kind, axes = node.arguments
    # "All" and "any" are the least and the greatest of zeros and ones.
    operation = ("reduce_min", "reduce_max", "reduce_sum", "reduce_prod", "reduce_min", "reduce_max")[kind]
    var = x.whole()
    if node.inputs[0].dtype == "bool":
        var = mb.cast(x=var, dtype="int32")
    y = getattr(mb, operation)(x=var, axes=list(axes), keep_dims=True)
    return Value(mb.cast(x=y, dtype="bool") if node.outputs[0].dtype == "bool" else y, node.outputs[0].shape)


def _arg_reduce(node: Node, x: Value) -> Value:
    kind, axis = node.arguments
    y = (mb.reduce_argmin, mb.reduce_argmax)[kind](x=x.whole(), axis=axis, keep_dims=True)
    return Value(y, node.outputs[0].shape)


def _scan(node: Node, x: Value) -> Value:
    kind, axis, reverse, inclusive = node.arguments
    if kind != 2:
        raise Unsupported("other than as a running sum")
    return Value(mb.cumsum(x=x.whole(), axis=axis, exclusive=not inclusive, reverse=reverse), x.shape)


def _arange(node: Node) -> Value:
    start, _, step = node.arguments
    out = node.outputs[0]
    dtype = np.int32 if mil_dtype(out.dtype) == "int32" else np.float32
    return Value(mb.const(val=(start + step * np.arange(out.shape[0])).astype(dtype)), out.shape)


def _layer_norm(node: Node, x: Value) -> Value:
    return Value(mb.layer_norm(x=x.whole(), axes=[-1], epsilon=np.float32(node.arguments[0])), x.shape)


def _attention(node: Node, queries: Value, keys: Value, values: Value, mask: Value | None = None) -> Value:
    query, masks = queries.whole(), {}
    # MIL's operation has no scale but the usual one.
    factor = node.arguments[0] * math.sqrt(queries.shape[-1])
    if not math.isclose(factor, 1, rel_tol=1e-6):
        query = mb.mul(x=query, y=np.float32(factor))
    if mask is not None:
        var = mask.compact()
        if node.inputs[3].dtype == "bool":  # CoreML would mask with an infinity
            var = mb.mul(x=mb.cast(x=mb.logical_not(x=var), dtype="fp32"), y=np.float32(-FAR))
        # It is broadcast over the batch and the heads only.
        masks["attn_mask"] = Value(var, (*(var.shape[:2] or (1, 1)), *mask.shape[2:])).whole()
    y = mb.scaled_dot_product_attention(query=query, key=keys.whole(), value=values.whole(), **masks)
    return Value(y, node.outputs[0].shape)


def _sort(node: Node, x: Value) -> Value:
    (axis,) = node.arguments
    return Value(mb.topk(x=x.whole(), k=x.shape[axis], axis=axis, ascending=True)[0], x.shape)


_DIRECT = {
    "Abs": "abs",
    "Add": "add",
    "Ceil": "ceil",
    "Cos": "cos",
    "Equal": "equal",
    "Erf": "erf",
    "Exp": "exp",
    "Floor": "floor",
    "FloorDivide": "floor_div",
    "Greater": "greater",
    "GreaterEqual": "greater_equal",
    "Less": "less",
    "LessEqual": "less_equal",
    "LogicalAnd": "logical_and",
    "LogicalNot": "logical_not",
    "LogicalOr": "logical_or",
    "Maximum": "maximum",
    "Minimum": "minimum",
    "Multiply": "mul",
    "NotEqual": "not_equal",
    "Power": "pow",
    "Sigmoid": "sigmoid",
    "Sign": "sign",
    "Sin": "sin",
    "Subtract": "sub",
    "Tanh": "tanh",
}
_COMPOSED: dict[str, Callable[..., Var]] = {
    "AsType": _cast,
    "Divide": lambda node, x, y: (mb.floor_div if _is_integer(node) else mb.real_div)(x=x, y=y),
    "Expm1": lambda _, x: mb.sub(x=mb.exp(x=x), y=1.0),
    "Log": _log,
    "Log1p": lambda _, x: mb.log(x=mb.add(x=x, y=1.0)),
    "LogAddExp": lambda _, x, y: mb.add(x=y, y=mb.softplus(x=mb.sub(x=x, y=y))),
    "Negative": lambda node, x: mb.mul(x=x, y=-1 if _is_integer(node) else -1.0),
    "Remainder": lambda _, x, y: mb.sub(x=x, y=mb.mul(x=mb.floor_div(x=x, y=y), y=y)),
    "Sqrt": lambda node, x: mb.rsqrt(x=x, epsilon=_NO_EPSILON) if node.arguments[0] else mb.sqrt(x=x),
    "Square": lambda _, x: mb.mul(x=x, y=x),
}


def _bitwise(node: Node, x: Var, y: Var) -> Var:
    if node.outputs[0].dtype != "bool" or node.arguments[0] > 2:
        raise Unsupported("on integers")
    return (mb.logical_and, mb.logical_or, mb.logical_xor)[node.arguments[0]](x=x, y=y)


RULES: dict[str, Rule] = {
    **{name: _direct(operation) for name, operation in _DIRECT.items()},
    **{name: _elementwise(build) for name, build in _COMPOSED.items()},
    "AddMM": _add_matmul,
    "Arange": _arange,
    "ArgReduce": _arg_reduce,
    "Attention": _attention,
    "BitwiseBinary": _elementwise(_bitwise),
    "Convolution": _convolution,
    "Matmul": _matmul,
    "Normalize": _layer_norm,
    "Reduce": _reduce,
    "Scan": _scan,
    "Select": _select,
    "Softmax": lambda _, x: Value(mb.softmax(x=x.whole(), axis=-1), x.shape),
    "Sort": _sort,
}
