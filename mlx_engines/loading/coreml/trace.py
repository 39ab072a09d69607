"""A component's graph, from MLX. Import and use on the worker thread only."""

import re
from typing import Any

import mlx.core as mx
import numpy as np

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.contract.spec import EngineSpec
from mlx_engines.converters.coreml.graph import Graph, Node, Tensor, untranslated
from mlx_engines.loading.build import build_network
from mlx_engines.nn.compute import Compute
from mlx_engines.nn.export.declare import NEXT, Component
from mlx_engines.runtime import device

# On Metal, `mx.fast` operations would be traced as fused primitives, and a package would depend on who exported it.
_CPU = mx.Device(mx.cpu)


def declared(spec: EngineSpec, bundle: Bundle) -> list[Component]:
    assert spec.exports is not None
    with device.running_on(_CPU):
        return list(spec.exports.load()(build_network(spec, bundle, Compute())))


def trace(component: Component) -> Graph:
    inputs = {**component.inputs, **component.state}
    ports = {**inputs, **component.mlstate}
    names = [*component.outputs, *(NEXT + name for name in component.state)]
    written: list[str] = []

    def positional(*arrays: mx.array) -> list[mx.array]:
        results = component.function(**dict(zip(ports, arrays, strict=True)))
        written[:] = [name for name in component.mlstate if NEXT + name in results]
        return [results[name] for name in names] + [results[NEXT + name] for name in written]

    records: list[dict[str, Any]] = []
    with device.running_on(_CPU):
        examples = [mx.zeros(port.shape, getattr(mx, port.dtype)) for port in ports.values()]
        try:
            mx.export_function(records.append, positional, *examples)
        except ValueError as error:
            if found := re.search(r"\[export_function\].* primitive (\w+)", str(error)):
                raise untranslated(found[1]) from error
            raise
        header = {record["type"]: record[record["type"]] for record in records if record["type"] in record}
        constants = {name: _to_numpy(array) for name, array in header["constants"]}
    given = dict(zip(ports, _tensors(header["inputs"]), strict=True))
    returned = _tensors(header["outputs"])
    return Graph(
        inputs={name: given[name] for name in inputs},
        outputs=dict(zip(names, returned[: len(names)], strict=True)),
        states={name: given[name] for name in component.mlstate},
        state_updates=dict(zip(written, returned[len(names) :], strict=True)),
        constants=constants,
        nodes=[
            Node(record["name"], _tensors(record["inputs"]), _tensors(record["outputs"]), record["arguments"])
            for record in records
            if record["type"] == "primitive"
        ],
    )


def _tensors(traced: list[tuple[str, tuple[int, ...], mx.Dtype]]) -> list[Tensor]:
    return [Tensor(name, tuple(shape), str(dtype).rpartition(".")[2]) for name, shape, dtype in traced]


def _to_numpy(array: mx.array) -> np.ndarray:
    return np.array(array.astype(mx.float32) if array.dtype == mx.bfloat16 else array)
