"""The search for what Metal refuses must itself find things."""

import mlx.core as mx
import pytest

from tests.support.graphs import refused_by_metal, trace


def scatter(dtype):
    return lambda x: mx.zeros(4, dtype).at[x].add(mx.ones(2, dtype))


@pytest.mark.parametrize(
    ("function", "refused"),
    [
        (lambda x: (x.astype(mx.float64) * 2).astype(mx.float32), True),
        (scatter(mx.int64), True),
        (scatter(mx.uint64), True),
        (scatter(mx.int32), False),
        (lambda x: x * 2.5, False),
    ],
)
def test_float64_and_wide_scatters_are_found(function, refused):
    with mx.stream(mx.cpu):
        assert bool(refused_by_metal(trace(function, mx.array([0, 2])))) == refused
