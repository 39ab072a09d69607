"""Loading a model on a compute path, or in a form, other than the device's own."""

import os
from dataclasses import replace
from unittest import mock

import mlx.core as mx

import mlx_engines
from mlx_engines.nn.compute import Compute

PATHS = ("cpu", "gpu")


def on_path(path):
    return mock.patch.dict(os.environ, MLX_ENGINES_COMPUTE=path)


def computing_with(**changes):
    """Models loaded meanwhile have their path's `Compute`, with these fields changed."""
    of_path = Compute.of_path
    return mock.patch.object(Compute, "of_path", lambda path: replace(of_path(path), **changes))


def without_compiling():
    """The GPU's graphs as they are written. A CPU would run a C++ compiler for each of their kernels."""
    return mock.patch.object(mx, "compile", lambda function, **_: function)


def load_untuned(source, quantize):
    """With MLX's own convolutions, activations and attention."""
    with computing_with(cpu_tuned=False):
        return mlx_engines.load(source, quantize=quantize)
