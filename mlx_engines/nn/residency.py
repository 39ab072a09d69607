"""Reading a network's tensors into memory: at once, or for a part that many users never need, at its first use."""

from typing import TypeVar

import mlx.core as mx
from mlx import nn
from mlx.utils import tree_map

M = TypeVar("M", bound=nn.Module)


def deferred(part: M) -> M:
    """Whoever is about to run the part calls `read_if_deferred` first."""
    part.is_deferred = True
    return part


def read_weights(module: nn.Module, *, deferred_too: bool = False) -> None:
    """A layer at a time, so that few tensors are held in two forms, and no GPU command waits for the disk."""
    leaves: list[object] = []
    tree_map(leaves.append, dict(module), is_leaf=nn.Module.is_module)
    for leaf in leaves:
        if isinstance(leaf, nn.Module) and (deferred_too or not getattr(leaf, "is_deferred", False)):
            read_weights(leaf, deferred_too=deferred_too)
    mx.eval([leaf for leaf in leaves if isinstance(leaf, mx.array)])
    module.is_deferred = False


def read_if_deferred(*parts: nn.Module) -> None:
    for part in parts:
        if getattr(part, "is_deferred", False):
            read_weights(part)
