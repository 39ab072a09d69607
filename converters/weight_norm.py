"""Folding torch's weight normalisation into a plain weight."""

import numpy as np

from mlx_engines.converters.tensors import Checkpoint

# The length and the direction: as `torch.nn.utils.parametrizations` names them, then as the older hook does.
_SPELLINGS = (("parametrizations.weight.original0", "parametrizations.weight.original1"), ("weight_g", "weight_v"))


def take_weight(source: Checkpoint, layer: str, *expected: int | None, axis: int = 0) -> np.ndarray:
    """A layer's weight in torch's layout, whether it is stored normalised, in either spelling, or plain.

    `axis` is torch's `dim`: each index along it has its own length. It is 0 for transposed convolutions too.
    """
    names = _normalised_names(source, layer)
    if names is None:
        return source.take(f"{layer}.weight", *expected)
    length, direction = names
    weight = source.take(direction, *expected)
    others = tuple(other for other in range(weight.ndim) if other != axis)
    norm = np.sqrt(np.square(weight, dtype=np.float64).sum(axis=others, keepdims=True))
    if not norm.all():
        raise source.error(f"the tensor {direction} has a slice of zeros, which cannot be normalised")
    folded: np.ndarray = weight * (source.take(length, *norm.shape) / norm).astype(np.float32)
    return folded


def weight_shape(source: Checkpoint, layer: str, *expected: int | None) -> tuple[int, ...]:
    """The shape of what `take_weight` would return, without reading it."""
    names = _normalised_names(source, layer)
    return source.shape(names[1] if names else f"{layer}.weight", *expected)


def _normalised_names(source: Checkpoint, layer: str) -> tuple[str, str] | None:
    spellings = ((f"{layer}.{g}", f"{layer}.{v}") for g, v in _SPELLINGS)
    return next((names for names in spellings if any(name in source for name in names)), None)
