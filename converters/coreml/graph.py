"""A traced function, as plain data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mlx_engines.errors import SpeechError

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: Shape
    dtype: str  # MLX's name for it, such as "float32"


@dataclass(frozen=True)
class Node:
    primitive: str
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    arguments: Sequence[Any]


@dataclass(frozen=True)
class Graph:
    inputs: Mapping[str, Tensor]  # by the names that an app sees
    outputs: Mapping[str, Tensor]
    constants: Mapping[str, np.ndarray]  # by the tensors' own names
    nodes: Sequence[Node]
    states: Mapping[str, Tensor]  # inputs that CoreML keeps, in float16
    state_updates: Mapping[str, Tensor]  # the new values of those that change


@dataclass(frozen=True)
class Function:
    """A graph, and how it goes into a package."""

    name: str
    graph: Graph
    weights: str  # one of the bundles' precisions
    compute: Literal["fp16", "fp32"]
    about: Mapping[str, str]  # of inputs, states and outputs, for Xcode to show
    wide_inputs: Collection[str]  # what is computed from these stays in float32


def untranslated(primitive: str, use: str = "at all") -> SpeechError:
    return SpeechError(
        f"MLX's primitive {primitive} cannot be exported to CoreML {use}; write that step with other operations"
    )
