"""A bundle's tensors, handed to the layers that are built from them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

import mlx.core as mx
import msgspec

from mlx_engines.bundles.bundle import Bundle
from mlx_engines.bundles.manifest import AFFINE_BITS, CONFIG_NAME, GROUP_SIZE
from mlx_engines.runtime.tensor_files import load_tensors

C = TypeVar("C")


@dataclass(frozen=True)
class Packed:
    """A matrix in MLX's affine quantised format."""

    words: mx.array
    scales: mx.array
    biases: mx.array
    bits: int


def read_config(bundle: Bundle, kind: type[C], name: str = CONFIG_NAME) -> C:
    """One of the bundle's JSON files as a dataclass. Keys that the dataclass lacks are ignored."""
    try:
        return msgspec.convert(bundle.read_json(name), kind, strict=False)
    except msgspec.ValidationError as error:
        raise bundle.damaged(f"its config does not fit its tensors ({error!s:.80})") from error


@dataclass(frozen=True)
class Weights:
    """The tensors under one name; `weights / "layer"` goes deeper. Each can be taken once."""

    bundle: Bundle
    packed: bool  # whether quantised matrices stay as they are stored
    _stored: dict[str, mx.array]
    name: str = ""
    dtype: mx.Dtype = mx.float32  # of the tensors, and so of the activations
    keeps_float16: bool = False  # kernels that are stored in float16 stay so, and their layers widen them for each call
    given: dict[str, mx.array] | None = None  # if asked for, each array that a layer was given, by its tensor's name

    def in_float32(self) -> "Weights":
        """For a part that half precision would harm more than INT8 does, such as a codec that INT8 leaves alone."""
        return replace(self, dtype=mx.float32, keeps_float16=False)

    def widened_on_use(self) -> "Weights":
        """In float32 too, but in no more memory than on disk. It is for a part that runs once in a segment at most."""
        return replace(self, dtype=mx.float32, keeps_float16=self.keeps_float16 or self.dtype != mx.float32)

    def for_samples(self) -> "Weights":
        """For a flow or a vocoder, where the eight bits of bfloat16 would be audible."""
        return replace(self, dtype=mx.float16) if self.dtype == mx.bfloat16 else self

    def __truediv__(self, child: str | int) -> "Weights":
        return replace(self, name=f"{self.name}.{child}" if self.name else str(child))

    def __contains__(self, child: str | int) -> bool:
        return (self / child).name in self.bundle.manifest.layer_names

    def __iter__(self) -> Iterator["Weights"]:
        """The numbered children, as of a list of layers."""
        index = 0
        while index in self:
            yield self / index
            index += 1

    def find(self, *children: str) -> "Weights":
        """The first of these children that exists, or else this level. Families store one part under several names."""
        return next((self / child for child in children if child in self), self)

    def shape(self, child: str = "weight") -> tuple[int, ...]:
        name = (self / child).name
        if name not in self.bundle.manifest.tensors:
            raise self.bundle.damaged(f"the tensor {name} is missing")
        return self.bundle.manifest.tensors[name].shape

    def array(self, child: str = "weight") -> mx.array:
        """A tensor, which is not read until it is evaluated."""
        shape, value = self.shape(child), self._take(child)
        if isinstance(value, Packed):
            scales, biases = value.scales.astype(mx.float32), value.biases.astype(mx.float32)
            rows = mx.dequantize(value.words, scales, biases, GROUP_SIZE, value.bits)
            return self._give(child, rows.reshape(-1)[: math.prod(shape)].reshape(shape).astype(self.dtype))
        is_kernel = child.endswith("weight") and value.ndim > 1
        return self._give(child, value if self.keeps_float16 and is_kernel else value.astype(self.dtype))

    def optional(self, child: str) -> mx.array | None:
        return self.array(child) if child in self else None

    def matrix(self, child: str = "weight") -> mx.array | Packed:
        """A matrix, left packed where that was asked for and the storage allows it."""
        self.shape(child)
        entry = self.bundle.manifest.tensors[(self / child).name]
        if self.packed and entry.rows_divide and entry.precision in AFFINE_BITS:
            matrix = self._take(child)
            assert isinstance(matrix, Packed)
            self._give(child, matrix.words)
            return replace(matrix, scales=matrix.scales.astype(self.dtype), biases=matrix.biases.astype(self.dtype))
        return self.array(child)

    def _give(self, child: str, array: mx.array) -> mx.array:
        if self.given is not None:
            self.given[(self / child).name] = array
        return array

    def _take(self, child: str) -> mx.array | Packed:
        name = (self / child).name
        entry = self.bundle.manifest.tensors[name]
        pieces = []
        for key, (dtype, shape) in entry.stored(name).items():
            piece = self._stored.pop(key, None)
            if piece is None or piece.shape != shape or piece.dtype != getattr(mx, dtype):
                raise self.bundle.damaged(f"the tensor {key} is not stored as the manifest says")
            pieces.append(piece)
        if entry.precision in AFFINE_BITS:
            return Packed(pieces[0], pieces[1], pieces[2], AFFINE_BITS[entry.precision])
        return pieces[0]


@contextmanager
def loading(
    bundle: Bundle, *, packed: bool, dtype: mx.Dtype = mx.float32, given: dict[str, mx.array] | None = None
) -> Iterator[Weights]:
    """Strict: by the end of the block, every tensor must have been taken."""
    stored: dict[str, mx.array] = {}
    for name in bundle.weight_files:
        try:
            stored.update(load_tensors(bundle.file(name, hash_once=True)))
        except (RuntimeError, ValueError) as error:
            raise bundle.damaged(f"{name} is not a safetensors file") from error
    yield Weights(bundle, packed, stored, dtype=dtype, given=given)
    if stored:
        raise bundle.damaged(f"the engine has no use for the tensor {next(iter(stored))}")
