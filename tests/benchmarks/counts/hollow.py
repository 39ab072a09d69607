"""Networks at the released shapes that take almost no memory: each tensor is one zero, broadcast."""

import itertools
import json
import math
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from unittest import mock

import mlx.core as mx

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.manifest import CONFIG_NAME, GROUP_SIZE, FileEntry, Manifest, TensorEntry
from mlx_engines.loading import registry
from mlx_engines.loading.build import build_network
from mlx_engines.nn import weights
from mlx_engines.nn.compute import Compute

SHAPES = Path(__file__).parent / "shapes"
_INDEX = re.compile(r"(?<=\.)\d+(?=\.)")
_RANGE = re.compile(r"(\d+)-(\d+)")


def folded(tensors):
    """`[precision, *shape]` by name, with a run of like layers written once, as in `layers.0-29.norm.weight`."""
    groups = defaultdict(list)
    for name, entry in tensors.items():
        groups[_INDEX.sub("{}", name), entry].append(tuple(map(int, _INDEX.findall(name))))
    lines = {}
    for (pattern, entry), indices in groups.items():
        spans = [range(min(axis), max(axis) + 1) for axis in zip(*indices, strict=True)]
        if math.prod(map(len, spans)) == len(indices):
            indices = [[f"{span[0]}-{span[-1]}" if len(span) > 1 else span[0] for span in spans]]
        lines |= {pattern.format(*own): [entry.precision, *entry.shape] for own in indices}
    return lines


def unfolded(lines):
    tensors = {}
    for name, (precision, *shape) in lines.items():
        spans = [range(int(first), int(last) + 1) for first, last in _RANGE.findall(name)]
        for indices in itertools.product(*spans):
            tensors[_RANGE.sub("{}", name).format(*indices)] = TensorEntry(tuple(shape), precision)
    return tensors


def zeros(shape, dtype=mx.float32):
    """Already computed, so that it adds nothing to a graph."""
    array = mx.broadcast_to(mx.array(0, dtype), shape)
    mx.eval(array)
    return array


class HollowBundle(Bundle):
    """Its path is a file of `shapes/`."""

    @classmethod
    def of(cls, engine, quantize="int8"):
        path = SHAPES / f"{engine}.json"
        recorded = json.loads(path.read_text())
        tensors = unfolded(recorded["tensors"])
        if quantize == "fp16":
            tensors |= {
                name: TensorEntry(own.shape, "fp16") for name, own in tensors.items() if own.precision == "int8"
            }
        manifest = Manifest(
            engine=engine,
            variant=path.stem,
            source=path.name,
            revision="",
            license="",
            sample_rate=recorded["sample_rate"],
            voices=("default",),
            default_voice="default",
            languages=("en",),
            quantize=quantize,
            tensors=tensors,
            files={"weights.safetensors": FileEntry(0, "")},
        )
        return cls(path, manifest)

    def file(self, name, **_):
        return self.path

    def read_json(self, name=CONFIG_NAME):
        return json.loads(self.path.read_text())[name.removesuffix(".json")]

    def stored(self):
        return {
            key: zeros(shape, getattr(mx, dtype))
            for name, entry in self.manifest.tensors.items()
            for key, (dtype, shape) in entry.stored(name).items()
        }

    def network(self, dtype="float32"):
        """On the GPU's path."""

        def dequantize(words, scales, *_):
            return zeros((*scales.shape[:-1], scales.shape[-1] * GROUP_SIZE), scales.dtype)

        with (
            mock.patch.object(weights, "load_tensors", lambda path: self.stored()),
            mock.patch.object(mx, "dequantize", dequantize),
        ):
            return build_network(
                registry.SPECS[self.manifest.engine], self, replace(Compute.of_path("gpu"), dtype=getattr(mx, dtype))
            )
