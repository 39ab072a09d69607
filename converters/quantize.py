"""MLX's affine format, computed in NumPy so that a bundle is the same whichever device converted it."""

import numpy as np

from mlx_engines.bundles.manifest import AFFINE_BITS, GROUP_SIZE, TensorEntry

_REFITS = {4: 3, 8: 0}  # least squares gains about 0.6 dB at 4 bits and nothing at 8
_GROUPS_AT_ONCE = 4096


def blocks_of(array: np.ndarray) -> list[np.ndarray]:
    """Flat pieces, so that arithmetic on a huge tensor makes no huge temporary."""
    flat, size = array.reshape(-1), _GROUPS_AT_ONCE * GROUP_SIZE
    return [flat[start : start + size] for start in range(0, flat.size, size)]


def energy(array: np.ndarray) -> float:
    return sum(float(np.square(block).sum(dtype=np.float64)) for block in blocks_of(array))


def encode(
    name: str, array: np.ndarray, entry: TensorEntry, random: np.random.Generator | None = None
) -> tuple[dict[str, np.ndarray], float]:
    """The stored arrays of a float32 tensor, and the sum of its squared errors.

    With `random`, rounding is stochastic: a small change to values that lay on the grid then survives on average.
    """
    layout = entry.stored(name)
    if entry.precision not in AFFINE_BITS:
        stored = np.array(array, dtype=layout[name][0], order="C")
        return {name: stored}, sum(
            energy(ours - theirs) for ours, theirs in zip(blocks_of(stored), blocks_of(array), strict=True)
        )
    # Repeating the last value fills the last group without widening its range.
    filled = (np.pad(block, (0, -block.size % GROUP_SIZE), mode="edge") for block in blocks_of(array))
    blocks = [_quantize(block.reshape(-1, GROUP_SIZE), AFFINE_BITS[entry.precision], random) for block in filled]
    *arrays, errors = (np.concatenate(pieces) for pieces in zip(*blocks, strict=True))
    named = {key: values.reshape(shape) for (key, (_, shape)), values in zip(layout.items(), arrays, strict=True)}
    return named, float(errors.sum(dtype=np.float64))


def _quantize(groups: np.ndarray, bits: int, random: np.random.Generator | None) -> tuple[np.ndarray, ...]:
    top = 2**bits - 1
    low, high = groups.min(axis=1, keepdims=True), groups.max(axis=1, keepdims=True)
    scales, biases = (high - low) / top, low
    for _ in range(_REFITS[bits]):
        levels = _levels(groups, scales, biases, top)
        mean = levels.mean(axis=1, keepdims=True)
        levels -= mean
        spread = np.square(levels).sum(axis=1, keepdims=True)
        scales = (levels * groups).sum(axis=1, keepdims=True) / np.maximum(spread, 1e-6)
        biases = groups.mean(axis=1, keepdims=True) - scales * mean
    scales, biases = scales.astype(np.float16), biases.astype(np.float16)
    scale, bias = scales.astype(np.float32), biases.astype(np.float32)
    dithered = groups if random is None else groups + (random.random(groups.shape, np.float32) - 0.5) * scale
    levels = _levels(dithered, scale, bias, top)
    errors = np.square(levels * scale + bias - groups).sum(axis=1)
    packed: np.ndarray = levels.astype(np.uint8)
    if bits == 4:
        packed = packed[:, 0::2] | packed[:, 1::2] << 4
    return packed.view("<u4"), scales, biases, errors


def _levels(groups: np.ndarray, scales: np.ndarray, biases: np.ndarray, top: int) -> np.ndarray:
    levels: np.ndarray = np.rint((groups - biases) / np.where(scales == 0, 1, scales))
    return levels.clip(0, top)
