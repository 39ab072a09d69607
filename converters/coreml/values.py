"""MLX arrays as MIL variables, with broadcasts and changes of layout put off until an operation needs them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import types

from mlx_engines.converters.coreml.graph import Shape

Var = Any
MAX_RANK = 5
# Stands for an infinity, which float16 arithmetic turns into NaN. Several can be added without overflow.
FAR = 1e4
AS_GOOD_AS_INFINITE = 1e9


class Unsupported(Exception):
    """A use of a primitive that has no translation; the message says which use."""


@dataclass(frozen=True)
class Value:
    var: Var  # may have fewer axes than `shape`, or axes of length one
    shape: Shape
    swapped: bool = False  # (batch, channels, time), as MIL's convolutions have it, for MLX's (batch, time, channels)

    def compact(self, swapped: bool = False) -> Var:
        """In the given layout, for an operation that broadcasts."""
        if self.var.rank == 0:
            return self.var
        var = reshape(self.var, (1,) * (len(self.shape) - self.var.rank) + self.var.shape)
        return var if swapped == self.swapped else transpose(var, (0, 2, 1))

    def whole(self, swapped: bool = False) -> Var:
        var = self.compact(swapped)
        shape = tuple(laid_out(self.shape, swapped))
        if var.shape == shape:
            return var
        var = reshape(var, var.shape or (1,) * len(shape))
        repeats = [size // held for size, held in zip(shape, var.shape, strict=True)]
        return mb.tile(x=var, reps=repeats) if math.prod(repeats) > 1 else var

    def broadcast(self, shape: Shape) -> "Value":
        return replace(self, shape=shape) if len(shape) == 3 else Value(self.compact(), shape)


def laid_out(per_axis: Sequence[Any], swapped: bool) -> list[Any]:
    return [per_axis[axis] for axis in (0, 2, 1)] if swapped else list(per_axis)


def mil_dtype(dtype: str) -> str:
    if dtype == "bool":
        return dtype
    if "int" in dtype:
        return "int32"
    if "float" in dtype:
        return "fp32"
    raise Unsupported(f"on {dtype}")


def constant(array: np.ndarray) -> Var:
    if array.dtype.kind == "f":
        array = array.astype(np.float32, copy=False)
        if array.size and max(array.max(), -array.min()) >= AS_GOOD_AS_INFINITE:
            array = np.where(np.abs(array) >= AS_GOOD_AS_INFINITE, np.copysign(np.float32(FAR), array), array)
    elif array.dtype.kind != "b":
        array = array.astype(np.int32)
    return mb.const(val=array[()])


def unreshaped(var: Var) -> Var:
    return var.op.x if var.op is not None and var.op.op_type == "reshape" else var


def reshape(var: Var, shape: Shape) -> Var:
    if var.shape == shape:
        return var
    if var.val is not None:
        return mb.const(val=np.reshape(var.val, shape)[()])
    var = unreshaped(var)
    if var.shape == shape:
        return var
    # MIL's reshape neither takes nor gives a scalar.
    if not shape:
        return mb.squeeze(x=var)
    if not var.shape:
        return reshape(mb.expand_dims(x=var, axes=[0]), shape)
    return mb.reshape(x=var, shape=shape)


def transpose(var: Var, order: Sequence[int]) -> Var:
    moved = [axis for axis in order if var.shape[axis] > 1]
    if moved == sorted(moved):
        return reshape(var, tuple(var.shape[axis] for axis in order))
    return mb.transpose(x=var, perm=list(order))


def cut(var: Var, axis: int, start: int, stop: int) -> Var:
    if (start, stop) == (0, var.shape[axis]):
        return var
    begin, end = [0] * var.rank, list(var.shape)
    begin[axis], end[axis] = start, stop
    return mb.slice_by_index(x=var, begin=begin, end=end)


def join(pieces: Sequence[Var], axis: int) -> Var:
    if len(pieces) == 1:
        return pieces[0]
    joined = mb.concat(values=pieces, axis=axis)
    partly_known = joined.val is None and joined.sym_val is not None and any(piece.val is not None for piece in pieces)
    if not (partly_known and types.is_float(joined.dtype)):
        return joined
    # coremltools takes so small a tensor for a shape, and would truncate the constants sliced from it to integers.
    total, before = None, 0
    for piece in pieces:
        after = joined.shape[axis] - before - piece.shape[axis]
        padded = mb.pad(x=piece, pad=[before, after] + [0, 0] * (piece.rank - 1 - axis))
        total, before = padded if total is None else mb.add(x=total, y=padded), before + piece.shape[axis]
    return total
