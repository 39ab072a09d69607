"""Writing functions to an `.mlpackage`."""

import json
import tempfile
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import coremltools as ct

from mlx_engines.converters.coreml.graph import Function
from mlx_engines.converters.coreml.precision import narrow_weights, wide_operations
from mlx_engines.converters.coreml.translate import TARGET, translate

# Those of coremltools' passes that find work in our graphs. Its default list takes several times as long.
_TIDY = (
    "const_elimination",
    "dead_code_elimination",
    "noop_elimination",
    "add_conv_transpose_output_shape",
    "fuse_linear_bias",
    "fuse_conv_bias",
    "fuse_leaky_relu",
    "fuse_transpose_matmul",
    "dead_code_elimination",
    "const_deduplication",
    "dead_code_elimination",
    "dedup_op_and_var_names",
)
_HALVE = ("add_fp16_cast", "const_elimination", "dead_code_elimination", "cast_optimization", "dead_code_elimination")
# coremltools' back end also runs these after its own passes, but only if they are listed.
_FINISH = ("dead_code_elimination", "dedup_op_and_var_names")
_QUANTIZE = "compression::linear_quantize_weights"
_SPECIFICATION = "Data/com.apple.CoreML/model.mlmodel"


def write_package(path: Path, functions: Iterable[Function], summary: str, terms: str) -> None:
    """Several functions share the weights that they have in common, and are called by their names."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        parts, about = {}, {}
        for function in functions:
            parts[function.name] = Path(scratch, f"{function.name}.mlpackage")
            about[function.name] = function.about
            _convert(function, parts[function.name])
        if len(parts) == 1:
            next(iter(parts.values())).rename(path)
        else:
            descriptor = ct.utils.MultiFunctionDescriptor()
            for name, part in parts.items():
                descriptor.add_function(str(part), "main", name)
            descriptor.default_function_name = next(iter(parts))
            ct.utils.save_multifunction(descriptor, str(path))
    _describe(path, about, summary, terms)
    _settle_identifiers(path)


def _pipeline(passes: Iterable[str]) -> Any:
    return ct.PassPipeline([name if "::" in name else f"common::{name}" for name in passes], "mlx-engines")


def _convert(function: Function, path: Path) -> None:
    def run(program: Any, pipeline: Any, to: str = "milinternal", **more: Any) -> Any:
        more.setdefault("compute_precision", ct.precision.FLOAT32 if to == "mlprogram" else None)
        return ct.convert(
            program, "milinternal", convert_to=to, pass_pipeline=pipeline, minimum_deployment_target=TARGET, **more
        )

    program = run(translate(function.graph), _pipeline(_TIDY))
    if function.compute == "fp16":
        wide = wide_operations(program.functions["main"], function.wide_inputs)
        halving = ct.transform.FP16ComputePrecision(op_selector=lambda op: op.name not in wide)
        program = run(program, _pipeline(_HALVE), compute_precision=halving)
    config = narrow_weights(program.functions["main"], function.weights)
    last = _pipeline([*([_QUANTIZE] if config else []), *_FINISH])
    if config:
        last.set_options(_QUANTIZE, {"config": config})
    # The model is built in place: saving it would copy the weights.
    run(program, last, "mlprogram", skip_model_load=True, package_dir=str(path))


def _describe(path: Path, about: Mapping[str, Mapping[str, str]], summary: str, terms: str) -> None:
    model = ct.proto.Model_pb2.Model()
    model.ParseFromString((path / _SPECIFICATION).read_bytes())
    description = model.description
    for name, function in zip(about, description.functions or [description], strict=True):
        for feature in (*function.input, *function.state, *function.output):
            feature.shortDescription = about[name].get(feature.name, "")
    description.metadata.shortDescription, description.metadata.license = summary, terms
    description.metadata.userDefined.pop("com.github.apple.coremltools.conversion_date", None)
    (path / _SPECIFICATION).write_bytes(model.SerializeToString(deterministic=True))


def _settle_identifiers(path: Path) -> None:
    """coremltools draws them at random, and a bundle must be the same each time that it is converted."""
    manifest = json.loads((path / "Manifest.json").read_bytes())
    entries = manifest["itemInfoEntries"]
    settled = {old: str(uuid.uuid5(uuid.NAMESPACE_URL, entry["path"])) for old, entry in entries.items()}
    manifest["itemInfoEntries"] = {settled[old]: entry for old, entry in entries.items()}
    manifest["rootModelIdentifier"] = settled[manifest["rootModelIdentifier"]]
    # coremltools writes this file again whenever it opens the package, in just this layout.
    (path / "Manifest.json").write_text(json.dumps(manifest, indent=4, sort_keys=True) + "\n")
