"""Looking into graphs on any machine, such as for the operations that Metal refuses."""

from unittest import mock

import mlx.core as mx

from mlx_engines.nn.compiling import Traces

_EIGHT_BYTES = (mx.int64, mx.uint64, mx.complex64)
_CPU_ONLY = {"QRF", "SVD", "Inverse", "Cholesky", "Eig", "Eigh", "LUF", "CustomKernel"}


def trace(function, *inputs):
    """The primitives of `function(*inputs)`, which must not evaluate anything."""
    records = []
    mx.export_function(records.append, function, *inputs)
    return [record for record in records if record["type"] == "primitive"]


def plain_loops():
    """For a test that changes or watches each pass of a codebook loop, which on a GPU is traced only once."""
    return mock.patch.object(Traces, "get", lambda self, settings, function: function)


def refused_by_metal(primitives):
    found = []
    for primitive in primitives:
        name = primitive["name"]
        if any(dtype == mx.float64 for *_, dtype in (*primitive["inputs"], *primitive["outputs"])):
            found.append(f"{name} on float64")
        if name.startswith("Scatter") and primitive["outputs"][0][-1] in _EIGHT_BYTES:
            found.append(f"{name} on {primitive['outputs'][0][-1]}")
        if name in _CPU_ONLY:
            found.append(name)
    return found
