"""Writing the packages that an engine declares."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.manifest import CONFIG_NAME
from mlx_engines.contract.spec import EngineSpec, Family
from mlx_engines.converters.coreml import library
from mlx_engines.converters.coreml.graph import Function
from mlx_engines.errors import InputError
from mlx_engines.loading import registry
from mlx_engines.loading.coreml.description import describe_component, describe_export
from mlx_engines.nn.export.declare import Component
from mlx_engines.options import suggest
from mlx_engines.runtime import worker
from mlx_engines.runtime.coreml import DESCRIPTION_NAME

IN_BUNDLE = "coreml"  # the folder of a bundle's own packages


def check_exportable(family: Family) -> EngineSpec:
    """The engine whose declarations `family` is exported by."""
    spec = registry.SPECS.get(family.bundles_of or family.name)
    if spec is None or spec.exports is None:
        able = ", ".join(name for name, other in registry.SPECS.items() if other.exports)
        raise InputError(f"{family.name} has no CoreML export; these engines do: {able}")
    library.check_installed()
    return spec


def write_packages(
    bundle: Bundle, folder: Path, quantize: str, compute: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Fills an empty folder, and returns its description."""
    spec, manifest = check_exportable(registry.find(bundle.manifest.engine)), bundle.manifest

    def declare() -> list[Component]:
        from mlx_engines.loading.coreml.trace import declared

        return declared(spec, bundle)

    summary = f"{manifest.variant} ({manifest.engine}); {DESCRIPTION_NAME} says how to drive it"
    components = write_components(worker.run(declare), folder, quantize, compute or {}, summary, manifest.license)
    data = [name for name in manifest.files if name not in bundle.weight_files and not name.startswith(f"{IN_BUNDLE}/")]
    for name in data:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(bundle.file(name), folder / name)
    files = {p.relative_to(folder).as_posix(): p.stat().st_size for p in sorted(folder.rglob("*")) if p.is_file()}
    tokenizer_files = [name for name in data if name != CONFIG_NAME]
    description = describe_export(manifest, quantize, components, tokenizer_files, files)
    (folder / DESCRIPTION_NAME).write_text(json.dumps(description, ensure_ascii=False, indent=1), encoding="utf-8")
    return description


def write_components(
    components: Sequence[Component], folder: Path, quantize: str, compute: Mapping[str, str], summary: str, terms: str
) -> dict[str, Any]:
    names = [component.name for component in components]
    for name in compute:
        if name not in names:
            raise InputError(f"this model has no component {name!r:.40}; {suggest(name, names)}")
    packages: dict[str, list[Component]] = {}
    for component in components:
        packages.setdefault(f"{component.package or component.name}.mlpackage", []).append(component)
    described = {}

    def functions(package: str) -> Iterator[Function]:
        """One at a time, since each holds a copy of its weights."""
        for component in packages[package]:
            chosen = compute.get(component.name)
            half = chosen == "fp16" if chosen else component.half and quantize != "fp32"
            if not half and component.in_float32 is not None:
                component = component.in_float32
            function = worker.run(partial(_function, component, quantize, half))
            described[component.name] = describe_component(component, function, package, len(packages[package]) > 1)
            yield function

    for package in packages:
        with library.coremltools():
            from mlx_engines.converters.coreml.package import write_package

            write_package(folder / package, functions(package), summary, terms)
    return described


def _function(component: Component, quantize: str, half: bool) -> Function:
    from mlx_engines.loading.coreml.trace import trace

    weights = dict(zip(("int4", "int8"), component.tier.value, strict=True)).get(quantize, quantize)
    if half and weights == "fp32":
        weights = "fp16"
    arithmetic: Literal["fp16", "fp32"] = "fp16" if half else "fp32"
    about = {name: port.about for name, port in {**component.inputs, **component.mlstate}.items()}
    wide = [name for name, port in component.inputs.items() if port.wide]
    return Function(component.name, trace(component), weights, arithmetic, about | dict(component.outputs), wide)
