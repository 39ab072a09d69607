"""`mx.compile`. On a GPU it saves kernels, and the host's time in building graphs."""

import functools
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.activations import Activation
from mlx_engines.nn.linear import add_bias

Function = Callable[..., mx.array]
T = TypeVar("T")

_MOST_TRACES = 32  # a batch needs one for each number of rows that it passes through


def compile_activations(network: nn.Module) -> None:
    """Makes each activation one kernel, with or without a bias before it, for arrays of any size."""
    fuse = functools.cache(lambda function: (_fused(function), _fused(_after_bias(function))))
    for layer in network.modules():
        if isinstance(layer, Activation):
            layer.function, layer.with_bias = fuse(layer.function)


def _after_bias(function: Function) -> Function:
    return lambda x, bias, *others: function(add_bias(x, bias), *others)


def _fused(function: Function) -> Function:
    kernel = mx.compile(function, shapeless=True)

    def call(*operands: mx.array | None) -> mx.array:
        # A stream's layers often get no positions at all, which is no work to launch a kernel for.
        return (kernel if all(x is None or x.size for x in operands) else function)(*operands)

    return call


class Traces:
    """Compiled copies of one function of fixed shapes, which outlive an utterance because tracing takes time."""

    def __init__(self, compiled: bool, *layers: nn.Module) -> None:
        """`layers` are all that the function runs. Their weights are inputs of a trace, so it follows any update."""
        self.compiled = compiled
        self._layers = layers
        self._kept: OrderedDict[Hashable, Callable[..., Any]] = OrderedDict()

    def get(self, settings: Hashable, function: Callable[..., T]) -> Callable[..., T]:
        """Besides its arguments and the layers, `function` may depend on `settings` alone."""
        if not self.compiled:
            return function
        if settings not in self._kept:
            self._kept[settings] = mx.compile(function, inputs=[layer.state for layer in self._layers])
        self._kept.move_to_end(settings)
        if len(self._kept) > _MOST_TRACES:
            self._kept.popitem(last=False)
        return self._kept[settings]
