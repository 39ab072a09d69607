"""Which operations compute in float16, and how each weight is stored."""

from collections.abc import Collection
from typing import Any

import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import types
from coremltools.optimize.coreml import OpLinearQuantizerConfig, OptimizationConfig

_SMALL = 4096  # as in a bundle: below this many values, narrowing saves nothing worth its error
_BLOCK = 32
_WEIGHT_OF = {"linear": "weight", "conv": "weight", "conv_transpose": "weight", "gather": "x"}
_FP16_MAX = float(np.finfo(np.float16).max)


def wide_operations(function: Any, wide_inputs: Collection[str]) -> set[str]:
    """The names of those that stay in float32 when the rest do not.

    A position, or an angle made from one, soon outgrows float16's steps; a sum of squares outgrows its range. So
    does whatever is computed from those and constants alone, and every float that depends on one of `wide_inputs`.
    """
    wide: set[str] = set()
    exact = {function.inputs[name] for name in wide_inputs}
    for op in function.operations:
        inputs = [var for var in op.get_flattened_inputs() if var.val is None]
        floats = [var for var in inputs if types.is_float(var.dtype)]
        if exact.intersection(floats):
            exact.update(op.outputs)
            wide.add(op.name)
        counted = op.op_type == "cast" and op.x.dtype == types.int32 and not _is_mask(op.x)
        summed = any(child.op_type == "reduce_sum" for out in op.outputs for child in out.child_ops)
        squared = op.op_type == "mul" and op.x is op.y and summed
        derived = bool(floats) and all(var.op is not None and var.op.name in wide for var in floats)
        if counted or squared or (derived and not _is_bounded(floats) and op.op_type not in _WEIGHT_OF):
            wide.add(op.name)
    return wide


def _is_mask(var: Any) -> bool:
    return var.op is not None and var.op.op_type == "cast"


def _is_bounded(floats: list[Any]) -> bool:
    return all(var.op.op_type in ("sin", "cos", "rsqrt") for var in floats)


def _weights(function: Any) -> dict[Any, list[Any]]:
    """Each large matrix, kernel or table, with the operations that use it."""
    found: dict[Any, list[Any]] = {}
    for op in function.operations:
        var = op.inputs[_WEIGHT_OF[op.op_type]] if op.op_type in _WEIGHT_OF else None
        if var is not None and var.val is not None and types.is_float(var.dtype) and var.val.size >= _SMALL:
            found.setdefault(var, []).append(op)
    return found


def narrow_weights(function: Any, precision: str) -> OptimizationConfig | None:
    """Stores weights in float16 where that is all that is asked; returns how to quantise the others, if any."""
    if precision == "fp32":
        return None
    per_channel = OpLinearQuantizerConfig(dtype="int8", granularity="per_channel")
    per_block = OpLinearQuantizerConfig(dtype="int4", granularity="per_block", block_size=_BLOCK)
    configs = {}
    for var, users in _weights(function).items():
        kinds = {op.op_type for op in users}
        # coremltools would give all the groups of a transposed convolution one scale.
        if precision == "fp16" or any(op.op_type == "conv_transpose" and op.groups.val > 1 for op in users):
            _store_as_half(function, var)
        elif precision == "int4" and kinds <= {"linear", "conv"} and var.shape[1] % _BLOCK == 0:
            configs[var.op.name] = per_block
        else:
            configs[var.op.name] = per_channel
    return OptimizationConfig(op_name_configs=configs) if configs else None


def _store_as_half(function: Any, var: Any) -> None:
    if var.dtype == types.fp32 and np.abs(var.val).max() <= _FP16_MAX:
        with function:
            stored = mb.constexpr_cast(source_val=var.val.astype(np.float16), output_dtype="fp32", before_op=var.op)
            function.replace_uses_of_var_after_op(anchor_op=var.op, old_var=var, new_var=stored)
