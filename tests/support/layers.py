"""Recording what a network's layers are called with, so that each call can be made again in another way."""

import copy
import dataclasses
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple
from unittest import mock

import mlx.core as mx
from mlx import nn
from mlx.utils import tree_flatten


class Call(NamedTuple):
    layer: nn.Module
    arguments: Any  # positional and named, as they were before the call
    outermost: bool

    def again(self, convert=lambda x: x):
        """Its floating-point results."""
        positional, named = snapshot(self.arguments, convert)
        return floats(self.layer(*positional, **named))


def snapshot(value, convert=lambda x: x):
    """A copy, with `convert` applied to each floating-point array: those in caches and carries too."""
    if isinstance(value, mx.array):
        return convert(value[...]) if mx.issubdtype(value.dtype, mx.floating) else value
    if isinstance(value, list | tuple):
        return type(value)(snapshot(item, convert) for item in value)
    if isinstance(value, dict):
        return {key: snapshot(item, convert) for key, item in value.items()}
    if dataclasses.is_dataclass(value) or hasattr(value, "update_and_fetch") or hasattr(value, "held"):
        value = copy.copy(value)
        vars(value).update(snapshot(vars(value), convert))
    return value


def floats(tree):
    arrays = (leaf for _, leaf in tree_flatten([tree]) if isinstance(leaf, mx.array))
    return [x for x in arrays if mx.issubdtype(x.dtype, mx.floating)]


@contextmanager
def recording_calls(network):
    """A list of the first call of each layer that had any positions to work on."""
    calls, seen, depth = [], set(), [0]

    def recorded(original):
        def call(layer, *positional, **named):
            before = None if id(layer) in seen else Call(layer, snapshot((positional, named)), not depth[0])
            depth[0] += 1
            try:
                result = original(layer, *positional, **named)
            finally:
                depth[0] -= 1
            if before and id(layer) not in seen and all(x.size for x in floats(result)):
                seen.add(id(layer))
                calls.append(before)
            return result

        return call

    kinds = {
        type(layer)
        for layer in network.modules()
        if callable(layer) and type(layer).__module__.startswith("mlx_engines")
    }
    originals = {kind: kind.__call__ for kind in kinds}
    with ExitStack() as undo:
        for kind, original in originals.items():
            undo.enter_context(mock.patch.object(kind, "__call__", recorded(original)))
        yield calls
