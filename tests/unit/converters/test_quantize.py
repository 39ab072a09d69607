"""Our NumPy quantiser against MLX's own."""

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.bundles.manifest import TensorEntry
from mlx_engines.converters.quantize import encode


def expanded_by_mlx(stored, bits, like):
    scales, biases = (mx.array(stored[key]).astype(mx.float32) for key in ("w.scales", "w.biases"))
    flat = mx.dequantize(mx.array(stored["w"]), scales, biases, 64, bits)
    return np.array(flat).reshape(-1)[: like.size].reshape(like.shape)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("shape", [(96, 128), (48, 3, 64), (50, 7, 33), (4100, 64)])
def test_mlx_reads_what_we_pack_and_would_not_do_better(bits, shape):
    array = np.random.default_rng(0).standard_t(5, shape).astype(np.float32) * 0.05
    stored, reported = encode("w", array, TensorEntry(shape, f"int{bits}"))
    error = np.square(expanded_by_mlx(stored, bits, array) - array).sum()
    groups = mx.array(array.reshape(-1)[: array.size // 64 * 64].reshape(-1, 64))
    theirs = mx.square(mx.dequantize(*mx.quantize(groups, 64, bits), 64, bits) - groups).sum().item()
    assert error <= theirs * 1.02
    assert reported == pytest.approx(error, rel=0.01)
    assert sum(piece.nbytes for piece in stored.values()) == -(-array.size // 64) * (8 * bits + 4)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("value", [0.0, 0.25, -3.0, 1e-12])
def test_a_constant_tensor_survives(bits, value):
    array = np.full((2, 64), value, np.float32)
    stored, _ = encode("w", array, TensorEntry(array.shape, f"int{bits}"))
    np.testing.assert_allclose(expanded_by_mlx(stored, bits, array), array, atol=1e-7)
