"""Rows that are sampled in one call, against MLX's sampler on each row alone."""

from dataclasses import dataclass

import mlx.core as mx
import numpy as np
import pytest

from mlx_engines.generation.guidance import Branches
from mlx_engines.generation.sampling import categorical, choose, draw_rows, keep_top_k, largest, split_keys
from tests.support.values import normal


@dataclass(frozen=True)
class TopK:
    temperature: float
    k: int

    def draw(self, logits, key):
        return choose(keep_top_k(logits, self.k), self.temperature, key, largest(logits))


@pytest.mark.parametrize("shape", [(2048,), (1, 2048)])
def test_each_row_gets_the_token_that_mlx_draws_for_it_alone(shape):
    samplers = [TopK(0.7, 50)] * 60 + [TopK(1, 0)] + [TopK(2, 3)] * 39
    logits, keys = mx.array(normal("logits", (100, *shape), 2)), mx.random.split(mx.random.key(1), 100)
    expected = []
    for own, row, key in zip(samplers, np.array(logits), keys, strict=True):
        kept = np.where(row >= np.sort(row.ravel())[-own.k], row - row.max(), -np.inf)
        expected.append(mx.random.categorical(mx.array(kept)[None] / own.temperature, key=key).item())
    assert draw_rows(samplers, logits, keys).flatten().tolist() == expected
    assert len(set(expected)) > 80


@pytest.mark.parametrize(("number", "token"), [(0.0, 2), (1.0, 4)])
def test_the_ends_of_the_range_take_no_token_that_was_ruled_out(number, token, monkeypatch):
    monkeypatch.setattr(mx.random, "uniform", lambda shape, key: mx.full(shape, number))
    logits = mx.array([[-mx.inf, -mx.inf, 0, -mx.inf, -1, -mx.inf]])
    assert categorical(logits, mx.random.key(0)[None]).tolist() == [token]


@pytest.mark.parametrize("rows", [1, 3])
def test_keys_split_together_as_they_do_alone(rows):
    keys = mx.random.split(mx.random.key(2), rows)
    assert split_keys(keys, 5).tolist() == [mx.random.split(key, 5).tolist() for key in keys]


def test_each_row_is_guided_by_its_own_branch_and_strength():
    branches = Branches((2, 2, 0, 0.5))
    assert branches.guide(mx.array([[3.0], [1], [5], [4], [7], [2], [6]])).tolist() == [[7], [7], [7], [0]]
    assert branches.repeat(mx.arange(4)).tolist() == [0, 0, 1, 1, 2, 3, 3]
