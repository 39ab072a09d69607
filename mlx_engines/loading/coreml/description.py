"""`description.json`: all that an app needs to drive the packages beside it."""

from collections.abc import Mapping
from typing import Any

from mlx_engines.bundles.manifest import Manifest
from mlx_engines.converters.coreml.graph import Function, Tensor
from mlx_engines.nn.export.declare import NEXT, Component

FORMAT_VERSION = 2  # the newest. An export states the oldest that describes it, and every older one still runs


def describe_component(component: Component, function: Function, package: str, shared: bool) -> dict[str, Any]:
    outputs = function.graph.outputs
    return {
        "package": package,
        "function": component.name if shared else None,
        "weights": function.weights,
        "compute": function.compute,
        "usage": component.usage,
        **component.facts,
        "inputs": {
            name: {"shape": port.shape, "about": port.about, "dtype": port.dtype}
            for name, port in component.inputs.items()
        },
        "outputs": {name: _output(outputs[name], about) for name, about in component.outputs.items()},
        "state": {
            name: {"shape": port.shape, "dtype": port.dtype, "output": NEXT + name}
            for name, port in component.state.items()
        },
        "mlstate": {
            name: {"shape": port.shape, "about": port.about, "dtype": "float16"}
            for name, port in component.mlstate.items()
        },
        "format_version": component.format_version,
    }


def _output(tensor: Tensor, about: str) -> dict[str, Any]:
    return {"shape": tensor.shape or (1,), "about": about, "dtype": "float32" if "float" in tensor.dtype else "int32"}


def describe_export(
    manifest: Manifest, quantize: str, components: Mapping[str, Any], data_files: list[str], files: Mapping[str, int]
) -> dict[str, Any]:
    return {
        "format_version": max(component["format_version"] for component in components.values()),
        **{name: getattr(manifest, name) for name in ("engine", "variant", "source", "revision", "license")},
        "quantize": quantize,
        "requires": {"iOS": 18, "macOS": 15},
        "sample_rate": manifest.sample_rate,
        "speakers": manifest.voices,
        "default_speaker": manifest.default_voice,
        "languages": manifest.languages,
        "tokenizer_files": data_files,
        "components": components,
        "files": files,
    }
