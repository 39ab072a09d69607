"""How much memory a run needs. For the worker thread."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import mlx.core as mx

from mlx_engines.bundles.manifest import AFFINE_BITS, GROUP_SIZE
from mlx_engines.contract.training import Arrays
from mlx_engines.errors import InputError
from mlx_engines.nn.attention import Attention
from mlx_engines.nn.linear import Matrix
from mlx_engines.runtime import device
from mlx_engines.tasks.finetuning.base import Base
from mlx_engines.tasks.finetuning.student import Student, stays_packed

_FLOAT = 4
_COPIES = 5  # beside a trained array: its gradient, their sum, Adam's two moments, and the array after the update
# Arrays that the backward pass keeps, as multiples of what matrix products take and give, and of attention's scores.
_FOR_PRODUCTS, _FOR_SCORES = 2.5, 2


def weights_bytes(base: Base) -> int:
    """With the optimiser's state, and from the manifest alone."""
    tensors, packed = base.bundle.manifest.tensors, stays_packed(base)
    total: float = _trained_bytes(base) * (1 + _COPIES)
    for entry in (tensors[name] for name in tensors.keys() - _trained_whole(base)):
        width: float = _FLOAT
        if packed and entry.precision in AFFINE_BITS and entry.rows_divide:
            width = AFFINE_BITS[entry.precision] / 8 + 2 * _FLOAT / GROUP_SIZE
        total += math.prod(entry.shape) * width
    return round(total)


def _trained_bytes(base: Base) -> int:
    tensors = base.bundle.manifest.tensors
    adapters = sum(part.rank * sum(tensors[name].shape) for part in base.parts for name in base.adapted(part))
    return _FLOAT * (adapters + sum(math.prod(tensors[name].shape) for name in _trained_whole(base)))


def _trained_whole(base: Base) -> set[str]:
    return {name for part in base.parts for name in base.trained_whole(part)}


def activations_bytes(student: Student, example: Arrays, draws: Arrays) -> int:
    """From the shapes in the loss's graph, which is built but not computed."""
    sizes: list[float] = []

    def product(inner: Callable[[mx.array], mx.array], x: mx.array) -> mx.array:
        y = inner(x)
        sizes.append(_FOR_PRODUCTS * (x.size + y.size))
        return y

    def attend(inner: Callable[..., mx.array], queries: mx.array, keys: mx.array, *rest: Any, **named: Any) -> mx.array:
        sizes.append(_FOR_SCORES * math.prod(queries.shape[:-1]) * keys.shape[-2])
        return inner(queries, keys, *rest, **named)

    watched: list[tuple[Any, Callable[..., mx.array]]] = []
    for layer in {id(layer): layer for layer in student.network.modules()}.values():
        if isinstance(layer, Matrix | Attention):
            watched.append((layer, product if isinstance(layer, Matrix) else attend))
    for layer, watch in watched:
        vars(layer)[watch.__name__] = partial(watch, getattr(layer, watch.__name__))
    try:
        student.learner.loss(example, draws)
    finally:
        for layer, watch in watched:
            del vars(layer)[watch.__name__]
    return round(_FLOAT * sum(sizes))


@contextmanager
def for_steps(base: Base, spare: int) -> Iterator[None]:
    """Keeps the weights wired, and freed buffers for the next step, which would otherwise map each anew.

    The cache grows to hold the gradients and their sum, within the `spare` bytes: a CPU's is never given back.
    """
    previous = mx.set_cache_limit(device.CACHE_LIMIT + min(2 * _trained_bytes(base), spare))
    try:
        with device.wired_memory():
            yield
    finally:
        mx.set_cache_limit(previous)


def check_fits(needed: int, free: int, base: Base) -> None:
    if needed > free:
        ways = ["LoRA in place of full training"] if base.full else []
        if stays_packed(base) and base.bundle.manifest.quantize != "int4":
            ways.append("a base with fewer bits")
        raise InputError(
            f"training needs about {needed / 1e9:.1f} GB of memory, and this machine has {free / 1e9:.1f} GB for it; "
            f"try {', '.join([*ways, 'shorter clips'])} or a smaller model"
        )
