"""Compute paths: the ways in which the same layers run. In float32, all give the same result on any device."""

from dataclasses import dataclass

import mlx.core as mx
from mlx import nn

from mlx_engines.nn.compiling import compile_activations
from mlx_engines.nn.cpu import tuning
from mlx_engines.nn.gpu import tuning as gpu_tuning
from mlx_engines.nn.residency import read_weights


@dataclass(frozen=True)
class Compute:
    """With every field off, layers run as they are written. That is the form for gradients and for export."""

    packed: bool = False  # multiply by quantised matrices as they are stored
    compiled: bool = False  # activations and codebook loops go through `mx.compile`
    cpu_tuned: bool = False  # see `nn.cpu`
    dtype: mx.Dtype = mx.float32  # of activations, but for the parts that ask for more

    @classmethod
    def of_path(cls, path: str) -> "Compute":
        """The fastest form on a "gpu" or a "cpu"."""
        # On a CPU, quantised products miss the BLAS, and compiling needs a C++ compiler and gains under 5%.
        return cls(packed=True, compiled=True) if path == "gpu" else cls(cpu_tuned=True)

    def apply(self, network: nn.Module) -> None:
        """Tunes a network that has been built, and reads its weights. Its parameters keep their shapes and values."""
        if self.cpu_tuned:
            tuning.tune(network)
        elif self.compiled:
            gpu_tuning.tune(network)
        if self.compiled:
            compile_activations(network)
        read_weights(network)
